"""The units of an optic's motion, and of the laser's wavelength."""

from functools import cache
from typing import Any, NamedTuple

from glitchclust.base.errors import GlitchclustError

_LASER_MICRONS = (0.1, 20.0)


class MotionUnit(NamedTuple):
    microns: float  # or microns a second
    is_velocity: bool
    is_stated: bool = True


@cache
def motion_unit(text: str) -> MotionUnit:
    """A unit that is no length or speed, such as `counts`, is taken for microns, as LIGO's suspensions are."""
    from astropy import units

    spelt = text.strip().replace("microns", "um").replace("sec", "s")
    unit = units.Unit(spelt, parse_strict="silent")
    if unit.is_equivalent(units.um):
        return MotionUnit(float(unit.to(units.um)), False)
    if unit.is_equivalent(units.um / units.s):
        return MotionUnit(float(unit.to(units.um / units.s)), True)
    if unit.is_equivalent(units.um / units.s**2):
        raise GlitchclustError(f"its unit, {text}, is an acceleration's: give a position or a velocity")
    return MotionUnit(1.0, False, is_stated=False)


def wavelength_in_microns(given: Any) -> float:
    """A length with its unit, or a number of nanometres. No laser is so far off that microns or metres are in doubt."""
    from astropy import units

    try:
        length = units.Quantity(given)
        readings = [length * unit for unit in (units.nm, units.um, units.m)] if length.unit == "" else [length]
        microns = [float(reading.to_value(units.um)) for reading in readings]
    except (TypeError, ValueError):
        microns = []
    for value in microns:
        if _LASER_MICRONS[0] <= value <= _LASER_MICRONS[1]:
            return value
    raise GlitchclustError(f"the wavelength {given} is not from 100 to 20,000 nm")

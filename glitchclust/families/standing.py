"""What is in doubt about a family, as values and in words."""

from dataclasses import dataclass

CLEAR = "stands clear"


@dataclass(frozen=True)
class Doubt:
    """Each field is a column of `Run.clusters`, and so is `standing`."""

    may_be_several: bool = False
    may_belong_with: str = ""  # another family's name

    @property
    def standing(self) -> str:
        phrases = ["may be several"] if self.may_be_several else []
        if self.may_belong_with:
            phrases.append(f"may belong with {self.may_belong_with}")
        return "; ".join(phrases) or CLEAR

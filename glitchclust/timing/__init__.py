"""Statistics of event times: rates, changes, recurrence and coincidence. Arrays in, arrays out."""

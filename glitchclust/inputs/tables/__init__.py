"""Tables of triggers, segments and labels."""

"""Which auxiliary channels see each family, and which slow channels its rate follows."""

"""The only code in the bank that reads labels."""

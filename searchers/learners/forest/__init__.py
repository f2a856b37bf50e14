"""The compiled histogram forest that scores subsets and serves as a member."""

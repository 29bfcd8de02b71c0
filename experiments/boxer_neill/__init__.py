"""Table 9 of Boxer and Neill (2025), rerun. docs/boxer-neill.md holds the results."""

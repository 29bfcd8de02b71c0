"""Coverage, burden and group figures. docs/audits.md is the manual."""

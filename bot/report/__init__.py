"""The page that `docent report` writes."""

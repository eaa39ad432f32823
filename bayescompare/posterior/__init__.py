"""Drawing, judging, scoring and saving a posterior."""

"""Make a record fit for fitting, and judge what it can support."""

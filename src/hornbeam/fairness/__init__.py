"""Who bears the errors, and decision rules that share them more evenly."""

"""What every floor needs: errors, checks, threads, notices, files and results."""

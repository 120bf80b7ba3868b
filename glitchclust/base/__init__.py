"""What every folder needs: errors, times, files and the policy for compiled code."""

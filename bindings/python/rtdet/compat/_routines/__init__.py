"""Stand-ins for the Python functions of detectors. They need torch 2.4. replacing.py has the rules."""

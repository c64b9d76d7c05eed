"""Code that exists only for programs written against an earlier release."""

"""The study file, the flags that override it, and plug-ins."""

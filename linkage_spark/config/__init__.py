"""The configuration, as frozen values. A faulty one is refused with all its faults at once."""

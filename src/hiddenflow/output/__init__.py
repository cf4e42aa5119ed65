"""Write a run out: on a grid in several formats, at probes, as one picture, and as a report."""

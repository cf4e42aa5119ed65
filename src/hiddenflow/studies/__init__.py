"""The experiments of the two papers, each described in conf/study and run through the ordinary fit."""

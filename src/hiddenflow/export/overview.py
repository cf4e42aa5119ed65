def draw_overview(run, path): pass

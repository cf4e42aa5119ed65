# %% [markdown]
# # A tour of hiddenflow in Python
# Run this as a script, or cell by cell in Jupyter (through Jupytext), VS Code or Spyder.
# Settings on the command line, such as `train.max_steps=300`, go to the fit.

# %%
import sys

import numpy as np

import hiddenflow
from hiddenflow.simulate.plume import Plume

settings = [word for word in sys.argv[1:] if word.startswith("train.")] or ["train.max_seconds=45"]

# %% [markdown]
# ## Measurements
# A simulated plume stands in for BOS. The fit sees only its temperature, with noise.

# %%
truth = Plume(frames=20).record()
measured = {axis: truth[axis] for axis in "tyx"} | {"T": np.random.default_rng(0).normal(truth["T"], 0.05)}

# %% [markdown]
# ## The fit and its verdict

# %%
run = hiddenflow.fit(measured, *settings, case="bos", fluid="air")
verdict = run.metrics["verdict"]
print("passed:", verdict["passed"], [finding["text"] for finding in verdict["findings"]])
print("errors in percent:", hiddenflow.score(run, truth, ambient=293.15))

# %% [markdown]
# ## Fields anywhere, with error bars

# %%
run = hiddenflow.add_uncertainty(run.path, data=measured)
x = np.linspace(-0.02, 0.02, 5)
line = run.predict(["vorticity"], t=0.2, x=x, y=0.07)
for position, v, std, determined in zip(x, line["v"], line["v_std"], line["determined"], strict=True):
    print(f"x = {position:+.2f} m: v = {v:+.3f} ± {1.96 * std:.3f} m/s", "" if determined else "(poorly determined)")

# %% [markdown]
# ## Sums over space and time

# %%
print("heat flow at y = 0.06 m:", hiddenflow.plane_flow(run, "y", 0.06)["heat_flow"].mean(), "W/m")
print("mean v on the axis:", hiddenflow.time_statistics(run, [[0.0, 0.07]])["v"][0], "m/s")

# %% [markdown]
# ## Files to keep and to send

# %%
print(hiddenflow.export(run, format="netcdf", refine=2, frames=5))
print(hiddenflow.write_report(run))

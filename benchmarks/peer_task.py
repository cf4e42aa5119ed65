"""A problem as the peers get it: the same data and scales as hiddenflow, in dimensionless form."""

import time

import numpy as np

from hiddenflow.physics.coefficients import buoyancy_per_kelvin


class Task:
    """Coordinates are ([t,] x, y[, z]). Velocities are in units of U, pressure of rho U^2, temperature of dT."""

    def __init__(self, problem):
        data, scales, values = problem.experiment.lead.data, problem.experiment.physics.scales, problem.coefficients
        self.axes, self.fields, self.scales = data.axes, problem.system.fields, scales
        self.dim = len(data.space)
        units = dict.fromkeys("uvw", scales.velocity) | {"p": values["rho"] * scales.velocity**2}
        self.units = np.array([(scales.unit | units)[name] for name in self.fields])
        self.offsets = np.array([values["ambient"] if name == "T" else 0.0 for name in self.fields])
        self.observed = [self.fields.index(name) for name in data.fields]
        index = np.flatnonzero(data.measured)
        self.points = scales.to_network(self.axes, data.points(index)).astype(np.float32)
        targets = np.stack([field.ravel()[index] for field in data.fields.values()], axis=1)
        self.targets = ((targets - self.offsets[self.observed]) / self.units[self.observed]).astype(np.float32)
        self.lower, self.upper = self.points.min(axis=0), self.points.max(axis=0)
        numbers = scales.numbers(values)
        self.nu, self.alpha = 1 / numbers["Re"], 1 / numbers.get("Pe", np.inf)
        upward = buoyancy_per_kelvin(values)
        self.lift = [numbers["Ri"] * part / float(np.linalg.norm(upward)) for part in upward]

    def as_run(self, evaluate, system):
        """Wrap a function from points to fields so that `hiddenflow.score` takes it."""
        task = self

        class PeerRun:
            def predict(self, **coordinates):
                columns = np.broadcast_arrays(*(coordinates[axis] for axis in task.axes))
                points = task.scales.to_network(task.axes, np.stack([c.ravel() for c in columns], axis=1))
                values = np.asarray(evaluate(points.astype(np.float32))) * task.units + task.offsets
                return {name: values[:, i].reshape(columns[0].shape) for i, name in enumerate(task.fields)}

        PeerRun.system = system
        return PeerRun()


class Clock:
    """Wall time less the time spent scoring, with a score at times that grow by a fifth."""

    def __init__(self, seconds):
        self.seconds, self.started, self.due, self.curve = seconds, time.monotonic(), 0.0, []

    @property
    def elapsed(self):
        return time.monotonic() - self.started

    def tick(self, error):
        """Call `error()` if a score is due."""
        now = self.elapsed
        if now < min(self.due, self.seconds):
            return
        self.curve.append((now, error()))
        self.due = 1.2 * now
        self.started += self.elapsed - now

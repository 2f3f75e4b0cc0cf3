"""Random machines, on which combnet was designed. No two have the same bearing, speed or noise.

A healthy machine here is not quiet. It may have gears, a rub, a humming motor, another bearing
that is faulty, electrical spikes and knocks. Its true speed is not the given one, and drifts.
"""

from dataclasses import dataclass

import numpy as np
import torch

RATE = 12_000
WINDOW = 8192
STATES = ("normal", "inner", "outer", "ball", "cage", "inner+outer")
RIVALS = {"gears": 0.3, "rub": 0.25, "mains": 0.25, "foreign": 0.15, "spikes": 0.15, "knocks": 0.1}
"""The share of machines that have each."""
ROUGH = 0.3
"""The share of ball faults that only make the bearing run roughly, with no impacts to be timed."""


def random_geometry(rng):
    balls, ratio = rng.integers(7, 17), rng.uniform(0.13, 0.3)
    spin = (1 - ratio**2) / (2 * ratio)
    return balls * (1 + ratio) / 2, balls * (1 - ratio) / 2, spin, (1 - ratio) / 2


def unit(signal):
    return signal / (signal.std() or 1)


def decibels(rng, low, high):
    return 10 ** (rng.uniform(low, high) / 20)


@dataclass
class Machine:
    rng: np.random.Generator
    turns: np.ndarray
    """The shaft's angle at each sample, in turns."""

    def ringing(self, excitation):
        """Through one to three random resonances, at unit power."""
        hertz = np.fft.rfftfreq(len(excitation), 1 / RATE)
        response = 0
        for _ in range(self.rng.integers(1, 4)):
            ratio = hertz / self.rng.uniform(700, 5500)
            damped = 2j * self.rng.uniform(0.02, 0.12) * ratio
            response = response + self.rng.uniform(0.3, 1) * damped / (1 - ratio**2 + damped)
        return unit(np.fft.irfft(np.fft.rfft(excitation) * response, len(excitation)))

    def noise(self):
        return self.rng.standard_normal(len(self.turns))

    def background(self):
        hertz = np.fft.rfftfreq(len(self.turns), 1 / RATE)
        tilt = (hertz + 100) ** self.rng.uniform(-1, 0.4)
        broad = unit(np.fft.irfft(np.fft.rfft(self.noise()) * tilt, len(self.turns)))
        return unit(broad + decibels(self.rng, -15, 10) * self.ringing(self.noise()))

    def tones(self, cycles, count):
        """Harmonics of uneven heights, which fall off."""
        heights = self.rng.lognormal(0, 1, count) / np.arange(1, count + 1)
        phases = self.rng.uniform(0, 1, count)
        waves = np.sin(2 * np.pi * (np.arange(1, count + 1)[:, None] * cycles + phases[:, None]))
        return unit(heights @ waves)

    def zone(self, order, depth):
        """The load on a defect that passes through the load zone `order` times a turn."""
        wave = np.cos(2 * np.pi * (order * self.turns + self.rng.uniform()))
        return np.maximum(1 - depth + depth * wave, 0)

    def strikes(self, order, jitter, unevenness=0.25):
        count = int(self.turns[-1] * order * 1.2) + 3
        angles = (np.cumsum(self.rng.normal(1, jitter, count)) - self.rng.uniform()) / order
        places = np.searchsorted(self.turns, angles)
        force = self.rng.lognormal(0, unevenness, count)
        return np.bincount(places, force, len(self.turns) + 1)[:-1]

    def slow(self, hertz):
        """A smooth random curve of unit power."""
        knots = self.rng.standard_normal(int(hertz * len(self.turns) / RATE) + 2)
        return np.interp(np.linspace(0, len(knots) - 1, len(self.turns)), range(len(knots)), knots)

    def defect(self, fault, geometry):
        rng = self.rng
        bpfi, bpfo, bsf, ftf = geometry
        slip = rng.normal(1, 0.007)
        jitter = rng.uniform(0.001, 0.02)
        if fault == "inner":
            force = self.strikes(bpfi / slip, jitter) * self.zone(1, rng.uniform(0.2, 0.8))
        elif fault == "outer":
            looseness = rng.choice([0, 0, rng.uniform(0, 0.6)])
            force = self.strikes(bpfo * slip, jitter) * self.zone(1, looseness)
        elif fault == "ball" and rng.uniform() < ROUGH:
            force = self.noise() * self.zone(ftf * slip, rng.uniform(0, 0.15))
        elif fault == "ball":
            # A ball turns about a wandering axis, so its defect meets the races only at times.
            force = self.strikes(2 * bsf * slip, rng.uniform(0.003, 0.06), 0.5)
            force *= self.zone(ftf * slip, rng.uniform(0.1, 0.7))
            force *= np.exp(rng.uniform(0, 1.2) * self.slow(rng.uniform(3, 20)))
        else:
            # A broken cage rattles once in each of its turns.
            force = self.noise() * self.zone(ftf * slip, rng.uniform(0.3, 0.85))
        # A worn defect gives a burst of small impacts in place of one.
        burst = np.r_[1, rng.uniform(0, 0.6) * rng.standard_normal(rng.integers(1, 24))]
        return self.ringing(np.convolve(force, burst, "same"))

    def rival(self, kind):
        rng, seconds = self.rng, np.arange(len(self.turns)) / RATE
        if kind == "gears":
            mesh = self.tones(rng.integers(15, 45) * self.turns, 2)
            return decibels(rng, -8, 12) * mesh * (1 + 0.2 * self.tones(self.turns, 3))
        if kind == "rub":
            rub = self.strikes(rng.choice([1, 1, 2]), 0.0005)
            if rng.uniform() < 0.5:
                rub = self.noise() * (1 + 0.4 * self.tones(self.turns, 6))
            return decibels(rng, -12, 3) * self.ringing(rub)
        if kind == "mains":
            cycles = rng.choice([50, 60]) * rng.normal(1, 0.0005) * seconds
            buzz = self.ringing(self.noise() * (1 + 0.6 * self.tones(2 * cycles, 3)))
            return decibels(rng, -10, 8) * self.tones(cycles, 7) + decibels(rng, -12, 3) * buzz
        if kind == "foreign":
            fault = rng.choice(["inner", "outer"])
            return decibels(rng, -12, 2) * self.defect(fault, random_geometry(rng))
        sparse = self.noise() * (rng.uniform(size=len(seconds)) < rng.uniform(2, 25) / RATE)
        if kind == "spikes":
            return decibels(rng, -15, -3) * unit(sparse)
        return decibels(rng, -15, -3) * self.ringing(sparse)


def recording(state, seed, *, error=None, drift=None, rivals=None, strength=None, rpm=None):
    """One window, and its context. What is not given is drawn.

    `error` is the true speed over the given one, less 1. `drift` is the speed's change over the
    window. `strength` is the defect's level above the background, in dB.
    """
    rng = np.random.default_rng([seed, STATES.index(state)])
    geometry = random_geometry(rng)
    rpm = rpm or np.exp(rng.uniform(np.log(600), np.log(3600)))
    if error is None:
        error = rng.choice([rng.normal(0, 0.005), rng.uniform(-0.03, 0), rng.uniform(-0.09, 0.09)])
    if drift is None:
        drift = rng.choice([0, 0, 0, rng.uniform(-0.04, 0.04)])
    if rivals is None:
        rivals = [kind for kind, share in RIVALS.items() if rng.uniform() < share]
    speed = rpm / 60 * (1 + error) * (1 + drift * np.linspace(-0.5, 0.5, WINDOW))
    machine = Machine(rng, np.cumsum(speed) / RATE)

    signal = machine.background() + decibels(rng, -30, 6) * machine.tones(machine.turns, 8)
    for kind in rivals:
        signal += machine.rival(kind)
    # No race is perfect, so its rhythm can be heard faintly in a sound bearing too.
    signal += decibels(rng, -30, -11) * machine.defect(rng.choice(["inner", "outer"]), geometry)
    if state != "normal":
        level = 10 ** ((rng.uniform(-4, 20) if strength is None else strength) / 20)
        for fault in state.split("+"):
            signal += level * machine.defect(fault, geometry)
    signal *= decibels(rng, -60, 20)
    return (signal - signal.mean()).astype(np.float32), np.array([rpm, *geometry], np.float32)


def batch(seeds_and_states, **case):
    """Windows and their context, as a model takes them."""
    recordings = [recording(state, seed, **case) for seed, state in seeds_and_states]
    windows, context = (torch.tensor(np.array(part)) for part in zip(*recordings, strict=True))
    return windows[:, None], context

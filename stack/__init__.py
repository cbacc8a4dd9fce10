"""Real brokers, engines and a pooler, on loopback, for the tests, the benchmarks, the fault runs and `make stack`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

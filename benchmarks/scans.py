"""Made-up reverse DNS scans in Rapid7's format, with hostnames in the shapes that networks use."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import WORK
from netstrata.pipeline.core.files import replacing

_SUFFIXES = "com net net com ne.jp com.br de net.au co.uk it fr ru com.cn net.mx k12.ca.us".split()  # noqa: SIM905
_SYLLABLES = "tel net com link web band fi ber ca ble host star vo da ori on".split()  # noqa: SIM905
_SHAPES = (
    "c-{a}-{b}-{c}-{d}.hsd1.ca.{domain}",
    "{d}.{c}.{b}.{a}.bc.{domain}",
    "ec2-{a}-{b}-{c}-{d}.us-west-2.compute.{domain}",
    "host{d}-{c}-dynamic.{b}-{a}-r.retail.{domain}",
    "em{a}-{b}-{c}-{d}.pool.{domain}",
    "{a}-{b}-{c}-{d}.static.{domain}",
    "p{number}-ipngn{c}.tokyo.{domain}",
    "mail.{domain}",
)
_PROVIDERS, _OWNERS = 3000, 1_000_000
_LINES_AT_ONCE = 1 << 20


def domains() -> pl.Series:
    random = np.random.default_rng(1)
    syllables = pl.Series(_SYLLABLES)
    parts = [syllables.gather(random.integers(0, len(syllables), _OWNERS)) for _ in range(5)]
    suffixes = pl.Series(_SUFFIXES).gather(random.integers(0, len(_SUFFIXES), _OWNERS))
    return sum(parts[1:], parts[0]) + "." + suffixes


def dotted(number: pl.Expr) -> pl.Expr:
    return pl.concat_str([number // 256**power % 256 for power in (3, 2, 1, 0)], separator=".")


def _hosts(lines: int) -> pl.DataFrame:
    """Providers' pools of up to 1,024 addresses, among many small owners with one to four."""
    random, runs = np.random.default_rng(2), lines // 20
    is_pool = random.random(runs) < 0.12
    sizes = np.where(is_pool, 2 ** random.integers(4, 11, runs), random.integers(1, 5, runs))
    owners = random.integers(0, np.where(is_pool, _PROVIDERS, _OWNERS))
    gaps = random.integers(0, 2, runs) * random.integers(1, 280, runs)  # a third of all have names
    run = np.repeat(np.arange(runs, dtype=np.uint32), sizes)[:lines]
    number = (1 << 24) + np.arange(lines) + np.cumsum(gaps)[run]
    hosts = pl.DataFrame({"number": number, "owner": owners[run]})
    again = hosts.gather_every(500).with_columns(pl.col("owner") // 2)  # a second name
    return pl.concat([hosts.head(lines - len(again)), again])


def _lines(hosts: pl.DataFrame, names: pl.Series) -> bytes:
    number, owner = pl.col("number"), pl.col("owner")
    octets = {name: number // 256 ** (3 - place) % 256 for place, name in enumerate("abcd")}
    hosts = hosts.with_columns(**octets, domain=names.gather(hosts["owner"]))
    times = np.random.default_rng(hosts["number"][0]).integers(1609286400, 1609372800, len(hosts))
    shaped = (pl.when(owner % len(_SHAPES) == n).then(pl.format(s)) for n, s in enumerate(_SHAPES))
    records = hosts.select(
        timestamp=pl.Series(times).cast(pl.String),
        name=dotted(number),
        value=pl.coalesce(shaped),
        type=pl.when(number % 997 == 0).then(pl.lit("cname")).otherwise(pl.lit("ptr")),
    )
    return records.write_ndjson().encode()


def scan(lines: int, shuffled: bool = False) -> Path:
    path = WORK / f"{'shuffled' if shuffled else 'sorted'}-{lines}.json.gz"
    if not path.exists():
        hosts, names = _hosts(lines), domains()
        if shuffled:
            hosts = hosts.sample(fraction=1, shuffle=True, seed=3)
        else:
            hosts = hosts.sort(dotted(pl.col("number")))
        with replacing(path) as draft, gzip.open(draft, "wb", compresslevel=6) as file:
            for some in hosts.iter_slices(_LINES_AT_ONCE):
                file.write(_lines(some, names))
    return path

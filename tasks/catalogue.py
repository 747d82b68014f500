"""The tasks that `from tasks import …` and `luigi --module tasks` offer."""

from tasks.carving import Carve, CarveDay, ScanTimes
from tasks.cluster import PublishPartition
from tasks.figures import Report, Series
from tasks.partitions import (
    BuildDatabase,
    DownloadDump,
    DumpDatabase,
    FactorIntervals,
    FetchArchives,
    ParseDescriptors,
    UploadDump,
    VerifyDump,
)
from tasks.streams import UploadRawStream, UploadStream, WriteStreams
from tasks.wrappers import Build, Dataset, Pull, Run

__all__ = [
    "Build",
    "BuildDatabase",
    "Carve",
    "CarveDay",
    "Dataset",
    "DownloadDump",
    "DumpDatabase",
    "FactorIntervals",
    "FetchArchives",
    "ParseDescriptors",
    "PublishPartition",
    "Pull",
    "Report",
    "Run",
    "ScanTimes",
    "Series",
    "UploadDump",
    "UploadRawStream",
    "UploadStream",
    "VerifyDump",
    "WriteStreams",
]

"""The JSON's data, for type checkers. At run time these are plain dictionaries."""

from typing import Literal, TypedDict

class Place(TypedDict):
    line: int
    column: int
    end_line: int
    end_column: int

class _InOtherFile(TypedDict, total=False):
    file: str

class Related(Place, _InOtherFile):
    message: str

class Edit(Place):
    text: str

class Fix(TypedDict):
    title: str
    safe: bool
    edits: list[Edit]

class FileEdit(Edit):
    file: str

class MultiFileFix(TypedDict):
    title: str
    safe: bool
    edits: list[FileEdit]

class Diagnostic(Place):
    file: str
    rule: str
    category: str
    severity: Literal["error", "warning", "note"]
    message: str
    help: str
    layer: str | None
    related: list[Related]
    fix: Fix | None
    multi_file_fix: MultiFileFix | None

class NotChecked(TypedDict):
    file: str
    category: str
    reason: str
    remedy: str

class Check(TypedDict):
    checked: int
    diagnostics: list[Diagnostic]
    not_checked: list[NotChecked]

class Port(TypedDict):
    name: str
    shape: list[int | str]

class Export(TypedDict):
    file: str
    inputs: list[Port]
    outputs: list[Port]
    preprocessing: list[str]
    notes: list[str]
    diagnostics: list[Diagnostic]

Shape = list[int | None] | None

class Top(TypedDict):
    name: str
    shape: Shape

class Layer(TypedDict):
    name: str
    type: str
    tops: list[Top]
    params: list[Shape] | None
    macs: int | None

class WorkingImageSizes(TypedDict):
    ranges: list[list[int]]
    period: int | None
    description: str

class Summary(TypedDict):
    phase: str
    stages: list[str]
    level: int
    dialect: str
    caffe: str
    layers: list[Layer]
    working_image_sizes: WorkingImageSizes | None
    total_params: int | None
    total_macs: int | None

class LayerMemory(TypedDict):
    name: str
    type: str
    bytes: int | None

class Saving(TypedDict):
    change: str
    bytes: int

class Cure(TypedDict):
    steps: list[str]
    conclusion: str

class SizeTotal(TypedDict):
    size: int
    total_bytes: int
    verdict: str | None

class ImageSizes(TypedDict):
    smallest: int
    batch_size: int | None
    totals: list[SizeTotal]
    assumptions: list[str]

class Memory(TypedDict):
    mode: str
    engine: str
    caffe: str
    batch_size: int | None
    buffers_bytes: int | None
    overhead_bytes: int
    overhead_by_part: dict[str, int]
    total_bytes: int | None
    margin_bytes: int
    unlimited_workspace_total_bytes: int | None
    gpu: str
    gpu_is_assumed: bool
    cuda: str
    current_toolkit: str | None
    current_toolkit_total_bytes: int | None
    lower_bound_bytes: int | None
    missing: list[str]
    budget_bytes: int | None
    reserved_bytes: int | None
    max_batch_size: int | None
    max_image_size: int | None
    image_sizes: ImageSizes | None
    blocked_by: str | None
    verdict: str | None
    spare_bytes: int | None
    cure: Cure | None
    toolkit_problem: str | None
    by_kind: dict[str, int | None]
    layers: list[LayerMemory]
    assumptions: list[str]
    savings: list[Saving]

"""BiFeat's vector quantization.

Result: for each run of `width` columns, the number of the centre that makes the smallest angle with it.

Method: cosine k-means on a sample of the rows, with a codebook for each run. A centre is the mean of its
members, so it has their length as well as their direction. Centre 0 is the zero vector: it takes runs of
zeros, which have no direction, and any run that points away from every other centre.

Paper: Ma, Gong, Yi, Yao, Li, He and Yan, "BiFeat: Supercharge GNN Training via Graph Feature
Quantization", 2022.
"""

from dataclasses import dataclass

from ...errors import InputError
from ...graph.packed import PackedMatrix
from ...operators.matrix.packing import pack_codes
from ...runtime.checks import valid_seed, whole_number
from .common.base import Quantization
from .common.centres import directions_of, learn_centres, nearest_centres
from .common.source import Source


@dataclass(frozen=True, kw_only=True)
class BiFeatVq(Quantization):
    """Replace each run of columns by the number of its nearest centre, from cosine k-means.

    A run has `width` columns. `centers` must be a power of two, and k-means takes `iterations` rounds. Beside
    the codes it keeps `centers` rows of float32.
    """

    method = "bifeat-vq"
    cost = None  # it depends on the settings
    width: int = 16
    centers: int = 256
    iterations: int = 8
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("width", self.width, 1, 2**31 - 1)
        whole_number("iterations", self.iterations, 1, 10_000)
        valid_seed(self.seed)
        if whole_number("centers", self.centers, 2, 2**16).bit_count() != 1:
            raise InputError(f"centers must be a power of two, such as 256; not {self.centers}")

    def encode(self, source: Source) -> PackedMatrix:
        run, bits = min(self.width, source.width), self.centers.bit_length() - 1
        codebook = learn_centres(source, run, self.centers, self.iterations, self.seed)
        codes, directions = source.codes(source.rows, len(codebook), bits), directions_of(codebook)
        for _, x in source.windows():
            codes.append(pack_codes(nearest_centres(x, directions), bits))
        return self._noted(source.indexed(codes, bits, codebook), source.identity())

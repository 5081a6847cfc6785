"""The compiler's names for its stages, as they stand in the names of its dumps. Each release adds some."""

INPUT_LABELS = (
    "AutoFuseBeforeRemoveDanglingNodes",
    "AutoFuseBeforeOptimize",
    "AfterPreProcess",
    "AfterDtypeConsistency",
    "AfterSwapCastWithPrecisionAgnosticOps",
    "AfterGraphPass",
    "AfterMergeAxis",
)
"""The dumps of a kernel before it branches, which carry its plain name."""

DESERIALIZED = "AfterDeserialize"
TRUNK_LABELS = (DESERIALIZED, *INPUT_LABELS)
"""All dumps from before the kernel branches."""

FIRST_LABELS = TRUNK_LABELS[:3]
"""The dumps from before any stage has changed what the graph computes."""

BEFORE_OPTIMIZE = INPUT_LABELS[1]
IN_PLACE_LABELS = INPUT_LABELS[3:6]
"""The stages that change a graph in place, before a later stage renames it."""

UNFOLDED = "AfterUnfoldAscBackend"
UNFOLD_LABELS = ("BeforeUnfoldAscBackend", UNFOLDED)
"""The dumps around the unfolding of a fused graph. Their place among the others depends on the release."""

TEMPLATE_LABELS = (
    "AfterSplitConcat",
    "AfterConcatInputUnificationPass",
    "AfterConvertConcatToStore",
    "AfterConvertSplitToLoad",
    "AfterConvertTranspose",
    "AfterBroadcastPartition",
    "before_partition",
    "after_partition",
    "after_post_fusion",
    "after_partition_norm",
    "after_multiple_citations",
    "phase2graph_construct",
    "BeforeGroupPartition",
)

PREPROCESSED = "AfterPreProcess"
TYPED = "AfterDtypeConsistency"
GROUP = "BeforeAutoSchedule"
TILING = "AfterDoTiling"
LOOPED = "BeforePartition"
FINAL = "AutoFuseAfterOptimize"
SUBGRAPH = "_Subgraph_"
SCHEDULING_LABELS = (GROUP, TILING, LOOPED, FINAL, SUBGRAPH)

LABELS = (*TRUNK_LABELS, *TEMPLATE_LABELS, *SCHEDULING_LABELS)
"""The labels that have a fixed place, in the order of a compile."""

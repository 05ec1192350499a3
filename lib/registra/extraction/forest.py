"""Boosted trees: grown by LightGBM, stored as ONNX, which loads ten times sooner and scores faster."""

from typing import Any

import numpy as np


class Forest:
    def __init__(self, graph: bytes) -> None:
        import onnxruntime

        self.graph = graph
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Forest, (self.graph,)

    def chances(self, rows: np.ndarray) -> np.ndarray:
        (log_odds,) = self._session.run(None, {"rows": np.ascontiguousarray(rows)})
        return 1 / (1 + np.exp(-log_odds[:, 0]))

    @classmethod
    def grow(cls, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray, **parameters: Any) -> "Forest":
        import lightgbm

        fixed = {"objective": "cross_entropy", "deterministic": True, "force_col_wise": True, "verbosity": -1}
        booster = lightgbm.train(fixed | parameters, lightgbm.Dataset(rows, targets, weight=weights / weights.mean()))
        return cls(to_onnx(booster.dump_model()))


def to_onnx(dumped: dict[str, Any]) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    splits: list[Any] = []
    leaves: list[float] = []

    def add(node: dict[str, Any]) -> tuple[int, int]:
        """Number the node among the leaves or among the splits, and say which."""
        if "leaf_value" in node:
            leaves.append(node["leaf_value"])
            return len(leaves) - 1, 1
        number = len(splits)
        splits.append(None)
        splits[number] = (node["split_feature"], node["threshold"], *add(node["left_child"]), *add(node["right_child"]))
        return number, 0

    trees = [tree["tree_structure"] for tree in dumped["tree_info"]]
    # ONNX has no tree of one leaf.
    stump = {"split_feature": 0, "threshold": 0}
    roots = [
        add(stump | {"left_child": tree, "right_child": tree} if "leaf_value" in tree else tree)[0] for tree in trees
    ]
    features, thresholds, left, left_is_leaf, right, right_is_leaf = zip(*splits, strict=True)
    ensemble = helper.make_node(
        "TreeEnsemble",
        ["rows"],
        ["log_odds"],
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=roots,
        nodes_featureids=features,
        nodes_modes=numpy_helper.from_array(np.zeros(len(splits), np.uint8)),  # All are "at most".
        nodes_splits=numpy_helper.from_array(np.array(thresholds, np.float32)),
        nodes_truenodeids=left,
        nodes_trueleafs=left_is_leaf,
        nodes_falsenodeids=right,
        nodes_falseleafs=right_is_leaf,
        leaf_targetids=[0] * len(leaves),
        leaf_weights=numpy_helper.from_array(np.array(leaves, np.float32)),
    )
    rows = helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, dumped["max_feature_idx"] + 1])
    log_odds = helper.make_tensor_value_info("log_odds", TensorProto.FLOAT, [None, 1])
    graph = helper.make_graph([ensemble], "forest", [rows], [log_odds])
    return helper.make_model(
        graph, ir_version=10, opset_imports=[helper.make_opsetid("ai.onnx.ml", 5)]
    ).SerializeToString()

from graphlib import TopologicalSorter

import grimp

PACKAGES = ("center", "gateway", "mcp_tools", "oauth", "seed")


def test_no_module_imports_itself_by_way_of_others():
    """Imports inside a function, or only for type checking, count too."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # Its error names the cycle.
    assert order.index("center.vault.vault") < order.index("gateway.app")

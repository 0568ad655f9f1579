"""What import-linter's `acyclic_siblings` cannot see: a cycle through a package's own __init__.py."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("pebbleflow", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # A CycleError names the modules.
    assert order.index("pebbleflow.errors") < order.index("pebbleflow.workspace")

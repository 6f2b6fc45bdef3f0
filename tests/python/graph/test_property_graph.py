from schilda.graph.neo4j.property_graph import EDGES, NODES
from schilda.graph.schema import TABLES


def test_every_table_has_one_line_that_fits_its_columns():
    assert sorted([*NODES, *EDGES]) == sorted(TABLES)
    for table in NODES:
        assert "id" in TABLES[table].names
    for table, edge in EDGES.items():
        assert {edge.start.column, edge.end.column} <= set(TABLES[table].names)

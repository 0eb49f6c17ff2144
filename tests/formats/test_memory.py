import json

from loops.formats.memory import write_memory_graph
from tests.formats.files import read


def graph():
    nodes = {
        "n_1": {"type": "event", "title": "Flood", "fields": {"summary": "The quay went under."}, "seqTo": 3},
        "n_2": {"type": "event", "title": "Rain", "parentId": "n_1"},
        "n_7": {"type": "character_sheet", "fields": {"goal": "Sail", "name": "Mira", "aliases": ["Mi", "Cap"]}},
        "n_8": {"type": "thread"},
        "n_9": {"level": "turn"},
    }
    ends = [("n_1", "n_7"), ("n_1", "n_7"), ("n_1", "n_1"), ("n_1", "n_8")]
    return read({"nodes": nodes, "edges": [{"from": source, "to": target} for source, target in ends], "nodeSeq": 9})


def test_nodes_get_a_title_and_text_and_top_events_are_pinned():
    assert [(node.title, node.text, node.pinned) for node in graph().nodes] == [
        ("Flood", "The quay went under.", True),
        ("Rain", "", False),
        ("Mira", "Mi, Cap\ngoal: Sail", False),
    ]


def test_what_is_dropped_is_counted_in_the_warnings():
    assert [(edge.source, edge.target, edge.type) for edge in graph().edges] == [("n_1", "n_7", "related")]
    assert [warning[-2] for warning in graph().warnings] == ["2", "3"]


def test_an_export_keeps_fields_unless_the_text_was_edited():
    edited = graph()
    edited.nodes[0].text = "The quay held."
    written = json.loads(write_memory_graph(edited))
    assert written["nodes"]["n_1"]["fields"] == {"summary": "The quay held."}
    assert written["nodes"]["n_7"]["fields"]["goal"] == "Sail"
    assert (written["nodeSeq"], written["appliedSeqTo"], read(written).edges) == (7, 3, edited.edges)

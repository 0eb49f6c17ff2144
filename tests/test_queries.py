from tests.benchmarks.routes import FIELDS, NOT_TIMED, VARIANTS, Routes, every_route, is_download, short
from tests.benchmarks.team import Team
from tests.guards.routes import subjects, templates
from tests.stand_ins.mcp import McpSite


def test_no_page_or_api_list_makes_more_queries_for_more_of_everything(api, web):
    with McpSite() as mcp:
        team = Team(api, web, mcp)
        team.fill(2)
        routes = Routes(team)
        paths = {name: path for name, path in routes.reads().items() if not is_download(name)}
        kinds = {word for _, template in every_route() for word in subjects(template)} - {"replays"}

        def count_with_one_more_of_each():
            for word in sorted(kinds):  # it fails here if the benchmark cannot make what a new route needs
                team.new(word)
            team.settle()
            return {name: routes.queries(path) for name, path in paths.items()}

        few, more = count_with_one_more_of_each(), count_with_one_more_of_each()
    assert len(few) > 100
    assert {name: (few[name], count) for name, count in more.items() if count > few[name]} == {}


def test_the_benchmark_times_every_route_but_those_it_names():
    every, timed = set(map(short, templates())), {short(template) for _, template in every_route()}
    assert every - timed == {name for name in NOT_TIMED if " " not in name}
    assert {*VARIANTS, *FIELDS} <= timed

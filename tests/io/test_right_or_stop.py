"""With no option, a table gives the right graph, or one error whose suggestions all work."""

import ast
import json
import random
import re
import shlex

import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import edges_of

import graphmill as gm


def text(rows):
    return rows.replace(" / ", "\n").replace("→", "\t") + "\n"


def spelled(graph):
    joint = ">" if graph.directed else "-"
    return " ".join(
        sorted(f"{u}{joint}{v}" + "".join(f":{w:g}" for w in own) for u, v, *own in edges_of(graph))
    )


RIGHT = {
    "010→_is_a→020 / 020→_is_a→030": "010>020 020>030",
    "10→_is_a→20 / 20→_part_of→30": "10>20 20>30",
    "a pp b / b pp c": "a>b b>c",
    "a pp b / c pp d": "a>b c>d",
    "/m/01→/film/genre→/m/02 / /m/02→/film/country→/m/03": "/m/01>/m/02 /m/02>/m/03",
    "<a> <knows> <b> . / <b> <likes> <c> .": "<a>><b> <b>><c>",
    "a -> b / b -> c": "a>b b>c",
    "a b knows / b c likes": "a>b b>c",
    "a b knows / c d knows": "a>b c>d",
    "subject,predicate,object / a,knows,b / b,knows,c": "a>b b>c",
    "object,subject,predicate / b,a,knows / c,b,knows": "a>b b>c",
    "head→relation→tail / 1→7→2 / 2→7→3": "1>2 2>3",
    "s,p,o / ann,knows,bob": "ann>bob",
    "#Interaction ID,Interactor A,Interactor B / 901,11,12 / 902,12,13": "11>12 12>13",
    "id,start,end,user,friend / 1,2020-01-01,2020-02-01,a,b / 2,2020-02-01,2020-03-01,b,c": "a>b b>c",
    ":START_ID(Actor),since:int,:END_ID(Movie) / ann,1999,m1 / bob,1999,m1": "ann>m1 bob>m1",
    ":END_ID,:TYPE,:START_ID,weight:double / 2,KNOWS,1,0.5": "1>2:0.5",
    "~id,~from,~to,~label,weight:Double / e1,v1,v2,knows,2": "v1>v2:2",
    "rating:float→user_id:token→item_id:token→timestamp:float / 3→u1→i1→881250949": "u1>i1:3",
    "user_id,item_id / 1,20 / 2,21": "1>20 2>21",
    "user_id,friend_id / 1,2 / 2,3": "1>2 2>3",
    "user,friend / ann,bob / bob,cy / cy,ann": "ann>bob bob>cy cy>ann",
    "drug,gene / DB001,P123 / DB002,P123": "DB001>P123 DB002>P123",
    "ann,bob / bob,cy": "ann>bob bob>cy",
    "a b / c d": "a>b c>d",
    "0,1 / ann,bob / bob,cy": "ann>bob bob>cy",
    "followee,follower / 2,1": "1>2",
    "cited,citing / 2,1": "1>2",
    "source,origin,destination / web,ann,bob / app,bob,cy": "ann>bob bob>cy",
    "end_station_name,start_station_id,start_station_name,end_station_id / b,1,a,2 / c,2,b,3": "1>2 2>3",
    "Source,Target,Type / a,b,Undirected": "a-b",
    "Source,Target,Type / a,b,Directed": "a>b",
    "source,target,directed / a,b,False": "a-b",
    "# Undirected / 1 2 / 2 1 / 2 3 / 3 2 / 3 3": "1-2 2-3 3-3",
    "% sym / 1 2 5 / 2 1 5": "1-2:5",
    "%%MatrixMarket matrix coordinate pattern symmetric / 2 2 2 / 1 2 / 2 1": "1-2",
    "from;to;weight / a;b;0,5": "a>b:0.5",
    "a;b;1,234 / b;c;0,5": "a>b:1.234 b>c:0.5",
    "anna bert 0,5 / bert carl 1,5": "anna>bert:0.5 bert>carl:1.5",
    'from,to,weight / a,b,"0,5"': "a>b:0.5",
    "from,to / 99999,1e+05 / 100000,7": "100000>7 99999>100000",
    "1,2.0 / 2,3.0": "1>2 2>3",
    "1.000000000000000000e+00 2.000000000000000000e+00": "1>2",
    "1e5,1e6 / 1e6,ff": "1e5>1e6 1e6>ff",
    "1.1 1.10 / 1.10 2.0": "1.10>2.0 1.1>1.10",
    '"from","to" / "ann","NA" / "NA","bob"': "NA>bob ann>NA",
    '"from" "to" / "1" 10 20 / "2" 20 30': "10>20 20>30",
    '"","from","to" / "1","a","b"': "a>b",
    'ann ,bob / "ann ",cy': "ann>bob ann>cy",
    "a→b / b→c / #tag→a / %d→a": "#tag>a %d>a a>b b>c",
    "1→2 / # a note / 2→3": "1>2 2>3",
    'src→dst→say / a→b→"Hi" there': "a>b",
    "s 1 / 1 2 / 2 t": "1>2 2>t s>1",
    "a b {'weight': 5} / b c {'weight': 2.5, 'colour': 'dark red'} / c d {}": "a>b:5 b>c:2.5 c>d:1",
    "0,1,{'weight': np.float64(0.5), 'a': 1}": "0>1:0.5",
    "(0, 0) (0, 1) {} / (0, 1) (1, 1) {}": "(0, 0)>(0, 1) (0, 1)>(1, 1)",
    "(0, 0) (0, 1) / (0, 1) (1, 1)": "(0, 0)>(0, 1) (0, 1)>(1, 1)",
    "2B,410,AER,2965,KZN,2990 / 2B,410,KZN,2990,AER,2965": "AER>KZN KZN>AER",
    "1::20::5::978300760 / 2::20::3::978302109": "1>20:5 2>20:3",
    "fromNode→toNode→weight→direction / a→b→0.5→undirected": "a-b:0.5",
    "source,target,cost,weight / a,b,1,2": "a>b:2",
    "2020-01-01,ann,bob / 2020-01-02,bob,cy": "ann>bob bob>cy",
    "a b {'weight': 5, 'colour': 'r'} / b c {'weight': 2, 'colour': 'g'}": "a>b:5 b>c:2",
    "src_ip,dst_ip,src_bytes,dst_bytes / a1,b1,0,40 / a2,b1,40,0": "a1>b1 a2>b1",
    "employee,company,start_week,end_week / ann,acme,1,5 / bob,acme,5,9": "ann>acme bob>acme",
    "start,end,user,friend / 2019-05,2019-08,1,2 / 2019-08,2020-01,2,3": "1>2 2>3",
    "start,end,user,friend / 9:00 AM,9:30 AM,1,2 / 9:30 AM,1:00 PM,2,3": "1>2 2>3",
    ",user,item / r0,u1,p1 / r1,u2,p1": "u1>p1 u2>p1",
    ",friend,town / ann,bob,Rome / bob,cy,Oslo": "ann>bob bob>cy",
    "user.id,user.B.id,calls,texts / 1,1,2,3 / 2,1,1,2 / 3,1,3,1": "1>1 2>1 3>1",
    "trip_id,bike_id,start_dock_id,end_dock_id / t1,b1,d1,d2 / t2,b2,d2,d1": "d1>d2 d2>d1",
    "from_address,to_address,gas,gas_used / xa,xb,1,2 / xb,xa,2,3": "xa>xb xb>xa",
    "Route,Source,Target,, / 10,a,b,,a note / 11,b,c,,": "a>b b>c",
    "id,parent_id / 2,1 / 3,1": "2>1 3>1",
    "s,p,o / a,p1,b / b,p2,c": "a>b b>c",
}

# Each with a reading that the error must offer.
STOPS = {
    "id,start,end,user,friend / 1,1600000000,1600000100,7,8 / 2,1600000100,1600000200,8,9": "7>8 8>9",
    "user_id,item_id,source,target / 1,20,web,1": "user:1>item:20",
    "user,friend,source,target / ann,bob,web,home / bob,cy,app,home": "ann>bob bob>cy",
    "user_id,item_id / 1,2 / 2,3 / 1,1": "user:1>item:1 user:1>item:2 user:2>item:3",
    "userId,movieId,rating,timestamp / 1,1,4.5,964982703": "user:1>movie:1:4.5",
    ":START_ID(Actor),:END_ID(Movie) / 1,1": "Actor:1>Movie:1",
    "src,dst,src_type,dst_type / 1,1,user,item": "source:1>target:1",
    "wer,wen / ann,bob / bob,cy / cy,ann": "ann>bob bob>cy cy>ann",
    "dan,eve / ann,bob / bob,cy": "ann>bob bob>cy dan>eve",
    "source target / source a / a target": "a>target source>a source>target",
    "user,source / 2,1": "1>2",
    "901,11,12 / 902,12,13": "11>12 12>13",
    "ann,bob,cy / dan,eve,fay / ann,gus,hal": "ann>bob ann>gus dan>eve",
    "4 3 / 0 1 / 1 2 / 2 3": "0>1 1>2 2>3",
    "4 4 3 / 1 2 5 / 2 3 5 / 3 4 5": "1>2:5 2>3:5 3>4:5",
    "2 / 0 1 0 / 1 2 0": "0>1:0 1>2:0",
    "3 2 / 1 2 0.5 / 2 3 0.5": "1>2:0.5 2>3:0.5",
    "# Nodes: 500 Edges: 999 / 1 2": "1>2",
    "Source,Target,Type / a,b,Undirected / b,c,Directed": "a-b b-c",
    "# Undirected / 1 2 / 2 1 / 2 3": "1-2 2-3",
    ",n1,n2,n3 / n1,0,1,1 / n2,1,0,0 / n3,1,0,0": "n1>n2:1 n1>n3:1 n2>n1:1 n3>n1:1",
    "name;b;a / a;0,5; / b;;2": "a>b:0.5 b>a:2",
    "0 1 0 / 0 0 1 / 1 0 0": "0>1:1 1>2:1 2>0:1",
    "from;to;weight / a;b;1,234": "a>b:1.234",
    '"from","to" / "ann",NA / "bob","ann"': "ann>NA bob>ann",
    "from,to / ann,\\N": "ann>\\N",
    "from,to / NULL,ann": "NULL>ann",
    "1 2 / 2 3 / 3 x": "1>2 2>3 3>x",
    "1→2 / 2→3 / #tag→1 / %d→1": "1>2 2>3",
    "from,to / a,b / # of items,b": "# of items>b a>b",
    "1:2 / 2:3": "1>2 2>3",
    "8 / 2 / 4 5 0.5 / 5 4 1": "4>5:0.5 5>4:1",
    "a;b / b;c;d / e": "a>b b>c b>d",
    "src,dst,weight / a,b,1 / b,c,": "a>b b>c",
    "source,target,directed / a,b,TRUE / b,c,FALSE": "a>b b>c",
    '"","V1","V2","V3" / "1",0,2,0 / "2",0,0,0 / "3",1,NA,0': "V1>V2:2 V3>V1:1",
    ",club,choir / ann,1,0 / bob,1,1 / cy,0,1": "ann>club:1 bob>choir:1 bob>club:1 cy>choir:1",
    "1 knows 2 / 3 knows 4": "1>2 3>4",
    "src_ip,dst_ip,src_ttl,dst_ttl / a1,b1,0,40 / a2,b1,40,0": "a1>b1 a2>b1",
    "customer,product,q1,q2 / ann,tea,1,2 / bob,jam,2,3": "ann>tea bob>jam",
    "id,user_id,group_id / 1,101,7 / 2,102,7 / 3,103,7 / 4,104,8": "user:101>group:7 user:102>group:7 "
    "user:103>group:7 user:104>group:8",
    "start,end,user,friend / 100,200,1,2 / 200,0,2,3": "1>2 2>3",
    "product_id,product_category_id / 1,2 / 2,2": "product:1>product_category:2 product:2>product_category:2",
    "u_id,i_id / 1,1": "u:1>i:1",
    "4 3 / a b / b c / c d": "a>b b>c c>d",
    "# Nodes: 500 / # Edges: 999 / 1 2": "1>2",
    "a,b|c / a,e|c": "a>b|c a>e|c",
    "a 1 / b {'weight': 5} / b 0": "a>b:5",
    "from,to / José,Zoë".encode("cp1252"): "José>Zoë",
}


@pytest.mark.parametrize("rows", RIGHT)
def test_right(read, caplog, rows):
    assert spelled(read(text(rows))) == RIGHT[rows]
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize("rows", [rows for rows in RIGHT if "{" not in rows and "%%" not in rows])
def test_a_memory_limit_gives_the_same_graph(read, tmp_path, rows):
    gm.write(read(text(rows), memory_limit="64M"), tmp_path / "g.gm", lossy=True)
    assert spelled(gm.read(tmp_path / "g.gm")) == RIGHT[rows]


def stopping(file, rows):
    return file(text(rows) if isinstance(rows, str) else rows.replace(b" / ", b"\n"))


KEYWORD = r"\b[a-z_]+=(?:'[^']*'|\d+|True|False)"


@pytest.mark.parametrize("rows", STOPS)
def test_stops_and_names_keywords_that_work(file, rows):
    with pytest.raises(gm.InputError) as error:
        gm.read(path := stopping(file, rows))
    assert not re.search(r"\s--[a-z]", str(error.value))
    readings = set()
    for offered in re.findall(rf"{KEYWORD}(?:, {KEYWORD})*", str(error.value)):
        call = ast.parse(f"read({offered})").body[0].value
        readings.add(spelled(gm.read(path, **{word.arg: word.value.value for word in call.keywords})))
    assert STOPS[rows] in readings


FLAG = r"--(?:no-header|header|bipartite|undirected|[a-z-]+ (?:'[^']*'|[^\s]+?(?=[.,]?(?:\s|$))))"


@pytest.mark.parametrize("rows", STOPS)
def test_stops_and_names_flags_that_work(file, cli, rows):
    message = cli(f"info {stopping(file, rows)}", status=2)
    assert not re.search(KEYWORD, message)
    readings = set()
    for offered in re.findall(rf"{FLAG}(?: {FLAG})*", message):
        cli(["convert", "graph.txt", "out.gm", *shlex.split(offered)])
        readings.add(spelled(gm.read("out.gm")))
    assert STOPS[rows] in readings


def test_a_relation_is_an_edge_column_and_a_type_suffix_is_no_part_of_a_name(read):
    assert read(text("010→_is_a→020 / 020→_is_a→030")).edge_columns["column2"].tolist() == ["_is_a"] * 2
    graph = read(text(":START_ID(Actor),since:int,:END_ID(Movie),:TYPE / ann,1999,m1,ACTED_IN"))
    assert {name: own.tolist() for name, own in graph.edge_columns.items()} == {
        "since": [1999],
        "TYPE": ["ACTED_IN"],
    }
    assert spelled(read(text("user_id:token,item_id:token / a,b"), source_column="item_id")) == "b>a"
    assert spelled(read(text("1 pp 2 / 3 pd 4"), "g.sif")) == "1>2 3>4"


def test_users_and_items_become_two_types(read):
    graph = read(text("user_id,item_id,rating / 1,2,5 / 2,3,4 / 1,1,3"), bipartite=True)
    assert (graph.num_vertices, graph.ids_of("user").tolist(), graph.ids_of("item").tolist()) == (
        5,
        [1, 2],
        [1, 2, 3],
    )


def test_bare_numbers_stop_where_their_values_speak_against_the_convention(read):
    draw = random.Random(0)

    def rows(*columns):
        return "".join(" ".join(str(draw.choice(own)) for own in columns) + "\n" for _ in range(2000))

    ids, stars = draw.sample(range(1000, 400_000), 300), range(1, 6)
    for content, reading in [
        (rows(range(1, 60), range(1, 150), stars), "source_column=1, target_column=2, bipartite=True"),
        (rows([1, 2], ids, ids), "source_column=2, target_column=3"),
        (rows(range(10**9, 10**9 + 999), range(99), range(99)), "source_column=2, target_column=3"),
        (rows(range(10**6), ["_isa", "_part"], range(10**6)), "source_column=1, target_column=3"),
        (rows(range(14), range(55), range(14)), "source_column=1, target_column=3"),
        (rows(range(300), range(8), range(300)), "source_column=1, target_column=3"),
    ]:
        with pytest.raises(gm.InputError, match=reading):
            read(content)
    for columns in [(range(100), range(100), stars), (range(5), range(5000), range(5000)), (ids, ids, ids)]:
        assert read(rows(*columns)).weights is not None
    by_target = (f"{draw.randrange(1000)} {row // 30} {draw.randrange(1000)}\n" for row in range(2000))
    assert read("".join(by_target)).weights is not None


def test_a_decimal_comma_counts_however_late_it_comes(read):
    graph = read("from;to;km\n" + "1;2;3\n" * 600 + "2;3;0,5\n")
    assert graph.edge_columns["km"].tolist() == [3] * 600 + [0.5]


def test_a_sif_line_with_several_targets_stops(read):
    with pytest.raises(gm.InputError, match="several targets"):
        read(text("a pp b c / b pp c d"), "g.sif")


def test_an_index_that_labels_rows_is_no_end():
    frame = pd.DataFrame({"user": [*"aab"], "item": [*"xyx"]})
    for labelled in [
        pd.concat([frame[:2], frame[2:]], keys=[2020, 2021]),
        pd.concat([frame[:2], frame[2:]], keys=[2020, 2021], names=["year"]),
        frame.set_axis(["r0", "r1", "r2"]),
        frame.rename_axis("row"),
        frame.set_index("user"),
    ]:
        assert spelled(gm.Graph.from_pandas(labelled)) == "a>x a>y b>x"


def test_a_frame_of_numbers_and_text_has_text_ids():
    assert spelled(gm.Graph.from_pandas(pd.DataFrame({"stock": [1, 2], "industry": [*"ab"]}))) == "1>a 2>b"


def test_a_weighted_job_asks_which_of_two_weights(file, cli):
    file(text("source,target,distance,cost / a,b,3,70"))
    assert cli("run bfs graph.txt --json")["graph"]["edges"] == 1
    assert "--weight-column distance or --weight-column cost" in cli("run sssp graph.txt", 2)
    assert cli("run sssp graph.txt --weight-column distance --json")["result"]["max_distance"] == 3


def test_weights_that_differ_need_a_merge_only_where_they_are_used_or_kept(file, cli):
    file(text("a b 100 / b a 1"))
    for line in ("info", "run bfs", "run pagerank", "infer gcn"):
        assert cli(f"{line} graph.txt --undirected --json")["graph"]["edges"] == 1
    for line in (
        "run sssp",
        "run pagerank --weighted",
        "convert -o g.gm",
        "convert -o g.gm --memory-limit 64M",
    ):
        assert "--merge max" in cli(f"{line} graph.txt --undirected", 2)
    assert cli("run sssp graph.txt --undirected --merge max --json")["result"]["max_distance"] == 100


def test_other_columns_read_as_r_and_excel_write_them(read):
    graph = read(text("from;to;year;share;version / a;b;1999;0,5;1,2,3 / b;c;NA;1;4"))
    columns = {name: own.tolist() for name, own in graph.edge_columns.items()}
    assert columns == {"year": [1999, None], "share": [0.5, 1], "version": ["1,2,3", "4"]}


@pytest.mark.parametrize("write", [nx.write_edgelist, nx.write_adjlist, nx.write_multiline_adjlist])
@pytest.mark.parametrize("labels", [int, "n{}".format, lambda node: (node // 3, node % 3)])
def test_what_networkx_writes_by_default(tmp_path, write, labels):
    original = nx.relabel_nodes(nx.gnm_random_graph(9, 30, seed=1, directed=True), labels)
    nx.set_edge_attributes(
        original, {edge: number / 2 for number, edge in enumerate(original.edges)}, "weight"
    )
    write(original, tmp_path / "g.txt")
    width = 2 if write is nx.write_adjlist else 3
    expected = sorted((str(u), str(v), w)[:width] for u, v, w in original.edges(data="weight"))
    assert sorted((str(u), str(v), *w) for u, v, *w in edges_of(gm.read(tmp_path / "g.txt"))) == expected


@pytest.mark.parametrize("rows", ['ann ,bob / "ann ",cy', 'ann, "bob" / " bob",\tcy / "a,b" , "c ""d"" "'])
def test_read_and_build_have_one_rule_for_blanks(file, cli, rows):
    path = file(text(f"src , dst / {rows}"), "e.csv")
    cli("build --init e.csv -o config.json")
    cli("build config.json -o built")
    assert spelled(gm.read("built")) == spelled(gm.read(path)) and "ann>bob" in spelled(gm.read(path))


@pytest.mark.parametrize("limit", [None, "64M"])
def test_folders_of_parts(tmp_path, limit):
    def read(name):
        gm.write(gm.read(tmp_path / name, memory_limit=limit), tmp_path / "g.gm")
        return gm.read(tmp_path / "g.gm")

    files = {
        "nested/a.parquet": {"src": [1], "dst": [2]},
        "nested/more/b.parquet": {"dst": [3], "src": [2]},
        "nested/_temporary/c.parquet": {"src": [9], "dst": [9]},
        "hive/day=1/part-0.parquet": {"src": [1], "dst": [2]},
        "hive/day=10/part-0.parquet": {"src": [2], "dst": [3]},
        "delta/part-0.parquet": {"src": [1], "dst": [2]},
        "delta/_delta_log/0.json": json.dumps({"remove": {"path": "part-0.parquet"}}),
        "spark/part-00000-a1-c000.csv": "",
        "spark/part-00001-a1-c000.csv": "src,dst\n",
        "spark/part-00002-a1-c000.csv": "src,dst\n1,2\n",
        "spark/part-00003-a1-c000.csv": "src,dst\n2,3\n",
        "spark/_SUCCESS": "",
        "spark/.part-00002-a1-c000.csv.crc": "crc\0",
        "unlike/part-0.csv": "src,dst\n1,2\n",
        "unlike/part-1.csv": "dst,src\n1,2\n",
        "days/day=1/part-0.csv": "src,dst\n1,2\n",
        "tables/edges.csv": "1,2\n",
        "tables/labels.csv": "1,0\n",
    }
    for name, content in files.items():
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content) if isinstance(content, str) else pq.write_table(pa.table(content), path)
    assert {spelled(read(name)) for name in ("nested", "hive", "spark")} == {"1>2 2>3"}
    assert read("hive").edge_columns["day"].tolist() == [1, 10]
    causes = {"delta": "Delta table", "unlike": "columns differ", "tables": "name a file", "days": "day=1"}
    for name, cause in causes.items():
        with pytest.raises(gm.InputError, match=cause):
            read(name)


def test_a_frames_labels_come_before_positions():
    frame = pd.DataFrame([[100, 1, 2], [101, 2, 3]])
    assert spelled(gm.Graph.from_pandas(frame, source_column=1, target_column=2)) == "1>2 2>3"
    with pytest.raises(gm.InputError, match="no column 3"):
        gm.Graph.from_pandas(frame, source_column=2, target_column=3)
    assert (
        spelled(gm.Graph.from_pandas(frame.set_axis([*"xyz"], axis=1), source_column=2, target_column=3))
        == "1>2 2>3"
    )


def test_the_index_of_a_grouped_frame_gives_the_ends(tmp_path):
    events = pd.DataFrame({"payer": [*"aab"], "payee": [*"bbc"], "amount": [1, 2, 4], "fee": [3, 1, 3]})
    for names in (["payer", "payee"], ["x1", "other"]):
        sums = events.set_axis([*names, "amount", "fee"], axis=1).groupby(names).sum()
        sums.to_parquet(tmp_path / "sums.parquet")
        for graph in (gm.Graph.from_pandas(sums), gm.read(tmp_path / "sums.parquet")):
            assert spelled(graph.with_weights("amount")) == "a>b:3 b>c:4"
    assert spelled(gm.Graph.from_pandas(events.groupby(["payer", "payee"]).size())) == "a>b:2 b>c:1"


def test_a_series_is_matched_to_the_rows_of_a_sorted_frame_and_refused_for_a_file(tmp_path):
    frame = pd.DataFrame({"src": [*"cab"], "dst": [*"abc"], "km": [30, 10, 20]})
    for rows in (frame, frame.sort_values("km")):
        assert gm.sssp(gm.Graph.from_pandas(rows).with_weights(frame.km), "a").tolist() == [0, 10, 30]
    frame.to_csv(tmp_path / "g.csv", index=False)
    with pytest.raises(gm.InputError, match="from_pandas"):
        gm.read(tmp_path / "g.csv").with_weights(frame.km)


HEADERS = [
    ("source", "target"),
    ("subject", "object"),
    ("follower", "followee"),
    ("from", "to"),
    ("from_user", "to_user"),
    (":START_ID", ":END_ID"),
    ("Interactor A", "Interactor B"),
]


@pytest.mark.parametrize("seed", range(150))
def test_shuffled_columns_and_rows_give_the_same_graph_or_an_error(tmp_path, seed):
    draw = random.Random(seed)
    rows, ids = (
        draw.choice([1, 3, 40]),
        draw.choice([range(12), range(10**6), [f"n{one}" for one in range(12)]]),
    )
    source, target = draw.choice(HEADERS)
    others = {
        "weight": [0.5, 2.0, 7.0],
        "id": range(10**4),
        "predicate": ["knows", "likes"],
        "start": range(1990, 2000),
        "end": range(2000, 2010),
        "lanes": range(1, 5),
        "colour": ["red", "blue", "n1"],
        "day": ["2020-01-01", "2021-02-03"],
    }
    values = {source: ids, target: ids} | dict(draw.sample(sorted(others.items()), draw.randrange(5)))
    frame = pd.DataFrame({name: draw.choices(own, k=rows) for name, own in values.items()})
    expected = sorted(
        map(tuple, frame[[source, target, *frame.columns.intersection(["weight"])]].astype(object).values)
    )
    outcomes = []
    for _ in range(3):
        frame = frame.sample(frac=1, random_state=draw.randrange(99))[draw.sample(list(values), len(values))]
        frame.to_csv(tmp_path / "g.csv", index=False, sep=draw.choice(",;\t"))
        for read in (lambda frame=frame: gm.Graph.from_pandas(frame), lambda: gm.read(tmp_path / "g.csv")):
            try:
                outcomes.append(sorted(edges_of(read())))
            except gm.InputError:
                assert len(values) > 3 or rows < 40  # a plain table must not stop
    assert all(outcome == expected for outcome in outcomes)

"""SNAP's graphs: the name of each one's page, and the file that holds its edges."""

from typing import NamedTuple


class Served(NamedTuple):
    path: str  # below SNAP's folder of data
    member: str | None = None  # the edges' file, if `path` is an archive
    undirected: bool = False  # though the file neither says so nor lists both directions


# These have the name of their file. They are listed so that letter case need not matter.
_PLAIN = """
    amazon0302 amazon0312 amazon0505 amazon0601 as-skitter ca-AstroPh ca-CondMat ca-GrQc ca-HepPh ca-HepTh
    cit-HepPh cit-HepTh cit-Patents CollegeMsg email-Enron email-Eu-core email-Eu-core-temporal email-EuAll
    p2p-Gnutella04 p2p-Gnutella05 p2p-Gnutella06 p2p-Gnutella08 p2p-Gnutella09 p2p-Gnutella24 p2p-Gnutella25
    p2p-Gnutella30 p2p-Gnutella31 roadNet-CA roadNet-PA roadNet-TX soc-Epinions1 soc-LiveJournal1
    soc-sign-epinions soc-sign-Slashdot081106 soc-sign-Slashdot090216 soc-sign-Slashdot090221
    soc-Slashdot0811 soc-Slashdot0902 sx-askubuntu sx-mathoverflow sx-stackoverflow sx-superuser twitter-2010
    web-BerkStan web-Google web-NotreDame web-Stanford wiki-Talk wiki-talk-temporal wiki-topcats wiki-Vote
"""
_COMMUNITIES = {name: name for name in ("amazon", "dblp", "friendster", "lj", "orkut", "youtube")}
_PAGES = {
    **{name.lower(): Served(f"{name}.txt.gz") for name in _PLAIN.split()},
    **{
        f"com-{name}{ending}": Served(f"bigdata/communities/com-{file}.ungraph.txt.gz")
        for name, file in (_COMMUNITIES | {"livejournal": "lj"}).items()
        for ending in ("", ".ungraph")
    },
    "ego-facebook": Served("facebook_combined.txt.gz", undirected=True),
    "ego-gplus": Served("gplus_combined.txt.gz"),
    "ego-twitter": Served("twitter_combined.txt.gz"),
    "loc-brightkite": Served("loc-brightkite_edges.txt.gz"),
    "loc-gowalla": Served("loc-gowalla_edges.txt.gz"),
    "soc-pokec": Served("soc-pokec-relationships.txt.gz"),
    "soc-sign-bitcoin-alpha": Served("soc-sign-bitcoinalpha.csv.gz"),
    "soc-sign-bitcoin-otc": Served("soc-sign-bitcoinotc.csv.gz"),
    "web-flickr": Served("flickrEdges.txt.gz", undirected=True),
    "feather-deezer-social": Served("deezer_europe.zip", "deezer_europe_edges.csv", undirected=True),
    "feather-lastfm-social": Served("lastfm_asia.zip", "lastfm_asia_edges.csv", undirected=True),
    "musae-facebook": Served("facebook_large.zip", "musae_facebook_edges.csv", undirected=True),
    "musae-github": Served("git_web_ml.zip", "musae_git_edges.csv", undirected=True),
    "twitch-gamers": Served("twitch_gamers.zip", "large_twitch_edges.csv", undirected=True),
}
# A page's address, or the index's name for it, where the two differ.
_OTHER_NAMES = {
    **{f"egonets-{site}": f"ego-{site}" for site in ("facebook", "gplus", "twitter")},
    **{
        f"soc-{kind}bitcoin{site}": f"soc-sign-bitcoin-{site}"
        for kind in ("", "sign-")
        for site in ("alpha", "otc")
    },
    "facebook-large-page-page-network": "musae-facebook",
    "github-social": "musae-github",
    "twitch_gamers": "twitch-gamers",
}
# These pages have several graphs, and none is the obvious one. Each has an example.
SERIES = {"as-733": "snap:as20000102", "as-caida": "snap:as-caida20071105", "oregon-1": "snap:oregon1_010331"}


def served(name: str) -> Served:
    """What is not known as a page's name is taken for a file's."""
    page = name.lower().removesuffix(".html")
    if found := _PAGES.get(_OTHER_NAMES.get(page, page)):
        return found
    plain = name.removesuffix(".gz")
    return Served(
        f"{plain}.gz" if plain.endswith((".txt", ".csv", ".tsv", ".edgelist")) else f"{plain}.txt.gz"
    )

"""The examples of docs/tutorial.md in release 0.1."""

from covey.studies.demo_data import generate_auctions

bidders, bids = generate_auctions(bidders=3000, bids=200_000)
bidders[1000:].write_csv("train.csv")
bidders[:1000].drop("outcome").write_csv("test.csv")
bids.write_csv("bids.csv")

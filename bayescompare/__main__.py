from bayescompare.cli import run

run()

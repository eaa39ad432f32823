from bayescompare.cli import main

main(prog_name="bayescompare")

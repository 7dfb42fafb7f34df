# `ipsm bench --suite mapalg` carries its scripts with it: NAME.ma becomes the string script_NAME.

BENCH_SCRIPTS := bench/program/scripts/inputs.ma $(patsubst %,examples/%.ma,weighted_sum statistics \
	hillshade life pit_fill urban_growth soil_from_dem)
BENCH_OBJECTS += $(BENCH_SCRIPTS:%=$(BUILD)/%.o)

$(BUILD)/%.ma.o: %.ma
	@mkdir -p $(@D)
	{ echo 'const char script_$(*F)[] ='; sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $<; echo ';'; } | \
		$(CC) -fPIC -fvisibility=hidden -x c -c - -o $@

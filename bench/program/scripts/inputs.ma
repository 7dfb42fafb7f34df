# What the example scripts read beside the benchmark's covariates, derived from those.
rough = read(a)
write(800 + 150 * read(b) + 20 * rough, dem)
write(read(geology) % 6, landuse, type="byte")
write(rough > 1, town, type="byte")

# USDA texture classes from maps of sand and clay in percent, and a table of their areas.
# ipsm run texture.ma sand=sand.tif clay=clay.tif out=texture.tif table=texture.csv
#
# 1 sand, 2 loamy sand, 3 sandy loam, 4 loam, 5 silt loam, 6 silt, 7 sandy clay loam, 8 clay loam,
# 9 silty clay loam, 10 sandy clay, 11 silty clay, 12 clay
def texture(sand, clay):
    silt = 100 - sand - clay
    # The first rule that holds decides.
    rules = [
        [silt < 0, null],
        [silt + 1.5 * clay < 15, 1],
        [silt + 2 * clay < 30, 2],
        [clay >= 35 and sand > 45, 10],
        [clay >= 40 and silt >= 40, 11],
        [clay >= 40, 12],
        [clay >= 27 and sand <= 20, 9],
        [clay >= 27 and sand <= 45, 8],
        [clay >= 20 and silt < 28, 7],
        [silt >= 80 and clay < 12, 6],
        [silt >= 50, 5],
        [clay >= 7 and sand <= 52, 4],
    ]
    code = 3
    for i in range(len(rules)):
        holds, value = rules[-1 - i]
        code = where(holds, value, code)
    return code

if __name__ == "__main__":
    classes = texture(read(sand), read(clay))
    write(classes, out, type="byte")
    zonal_table(read(clay), classes, table)

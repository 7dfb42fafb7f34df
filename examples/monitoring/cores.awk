# Stands in for the field work of docs/monitoring.md. It reads the sites of `ipsm suggest`, and makes
# up a core with four layers for each in 2020 and in 2025.
#
# With x and y as in examples/field, the carbon of the top 20 cm rises by 0.3 x / 400 percent, so
# the field gains 3.8 t/ha on average. That soil also loosens by 6%, so a core to a fixed depth holds
# less of it.

# The same numbers in every awk, which rand() would not give. They have an SD of 1.
function noise() {
    seed = seed * 16807 % 2147483647
    return (seed / 2147483647 - 0.5) * sqrt(12)
}

BEGIN {
    FS = OFS = ","
    seed = 2020
    print "site,x,y,stratum,weight,year,top,bottom,carbon (%),density (g/cm3)"
}

NR > 1 {
    x = $2 - 400000
    y = $3 - 5800000
    level = 2 + 0.4 * sin(x / 45) * cos(y / 35) + 0.15 * noise()
    for (year = 2020; year <= 2025; year += 5) {
        top = 0
        for (layer = 0; layer < 4; layer++) {
            tilled = year == 2025 && layer < 2
            swelling = tilled ? 1.06 : 1
            carbon = level * (1 - 0.15 * layer) + tilled * 0.3 * x / 400 + 0.04 * noise()
            density = (1.25 + 0.1 * layer) / swelling
            printf "%s,%s,%s,%s,%s,%d,%g,%g,%.2f,%.3f\n", $1, $2, $3, $6, $7, year, top,
                top + 10 * swelling, carbon, density
            top += 10 * swelling
        }
    }
}

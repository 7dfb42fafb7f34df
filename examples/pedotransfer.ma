# Published pedotransfer functions for bulk density and available water. Scripts import them, and
# --derive and --propagate know them: --derive 'bd = cover(bd, bd_manrique_jones(carbon))'
#
# Densities are in g/cm3. Organic carbon is in g/kg, and sand and clay are in percent. The papers
# have carbon or organic matter in percent; organic matter is taken to be 1.724 times the carbon.

# Hollis et al. (2012): organic horizons of Europe.
def bd_hollis_organic(carbon):
    return where(120 < carbon <= 700, 1.4903 - 0.33293 * log(carbon / 10), null)

# Above 120 g/kg of carbon a soil is organic, and the curves for mineral soil soon fall below zero.
# So each of them gives way to the one above.
def mineral_or_organic(carbon, mineral):
    return where(0 <= carbon <= 120, mineral, bd_hollis_organic(carbon))

# Alexander (1980): upland soils of California.
def bd_alexander(carbon):
    return mineral_or_organic(carbon, 1.66 - 0.308 * sqrt(carbon / 10))

# Manrique and Jones (1991): soils of the United States and other countries.
def bd_manrique_jones(carbon):
    return mineral_or_organic(carbon, 1.660 - 0.318 * sqrt(carbon / 10))

# Grigal et al. (1989): surface soils of the north central United States.
def bd_grigal(carbon):
    return mineral_or_organic(carbon, 0.669 + 0.941 * exp(-0.06 * 1.724 * (carbon / 10)))

# Hollis et al. (2012): cultivated topsoils of Europe.
def bd_hollis_topsoil(carbon, sand, clay):
    organic = 0.823844 * exp(-0.27993 * (carbon / 10))
    return mineral_or_organic(carbon, 0.80806 + organic + 0.0014065 * sand - 0.0010299 * clay)

# Hollis et al. (2012): other mineral horizons of Europe.
def bd_hollis(carbon, sand, clay):
    organic = 0.750636 * exp(-0.230355 * (carbon / 10))
    return mineral_or_organic(carbon, 0.69794 + organic + 0.0008687 * sand - 0.0005164 * clay)

# Rawls, Brakensiek and Saxton (1982): mineral soils of the United States. It gives the water that is
# held between -33 and -1500 kPa, as a share of the soil's volume.
def awc_rawls(carbon, sand, clay):
    matter = 1.724 * carbon / 10
    field_capacity = 0.2576 - 0.0020 * sand + 0.0036 * clay + 0.0299 * matter
    wilting_point = 0.0260 + 0.0050 * clay + 0.0158 * matter
    return where(0 <= carbon <= 120, max(field_capacity - wilting_point, 0), null)

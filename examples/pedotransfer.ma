# Published pedotransfer functions for the bulk density of mineral soil. Scripts import them, and
# --derive knows them: ipsm predict ... --derive 'bd = cover(bd, bd_manrique_jones(carbon))'
#
# Each gives g/cm3. Organic carbon is in g/kg, and sand and clay are in percent. The papers have
# carbon or organic matter in percent; organic matter is taken to be 1.724 times the carbon.

# Above 120 g/kg of carbon a soil is organic, and some of the curves soon fall below zero.
def mineral_carbon_percent(carbon):
    return where(0 <= carbon <= 120, carbon / 10, null)

# Alexander (1980): upland soils of California.
def bd_alexander(carbon):
    return 1.66 - 0.308 * sqrt(mineral_carbon_percent(carbon))

# Manrique and Jones (1991): soils of the United States and other countries.
def bd_manrique_jones(carbon):
    return 1.660 - 0.318 * sqrt(mineral_carbon_percent(carbon))

# Grigal et al. (1989): surface soils of the north central United States.
def bd_grigal(carbon):
    return 0.669 + 0.941 * exp(-0.06 * 1.724 * mineral_carbon_percent(carbon))

# Hollis et al. (2012): cultivated topsoils of Europe.
def bd_hollis_topsoil(carbon, sand, clay):
    organic = 0.823844 * exp(-0.27993 * mineral_carbon_percent(carbon))
    return 0.80806 + organic + 0.0014065 * sand - 0.0010299 * clay

# Hollis et al. (2012): other mineral horizons of Europe.
def bd_hollis(carbon, sand, clay):
    organic = 0.750636 * exp(-0.230355 * mineral_carbon_percent(carbon))
    return 0.69794 + organic + 0.0008687 * sand - 0.0005164 * clay

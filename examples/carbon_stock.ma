# Organic carbon in the topsoil, in t/ha, with a table by district and the total.
# ipsm run carbon_stock.ma carbon=soc.tif density=bd.tif districts=ids.tif out=stock.tif table=stock.csv
#
# Carbon is in g/kg and bulk density in g/cm3. Add depth=CM for another depth than 30 cm.
# With profiles at hand, map their stocks with --stock instead: a product of maps is biased.
stock = read(carbon) * read(density) * argument("depth", 30) / 10
write(stock, out, type="uint16", scale=0.1)
zonal_table(stock, read(districts), table)
print("tonnes", zonal_sum(stock * cell_area(stock)) / 10000)

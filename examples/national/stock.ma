# Organic carbon from 0 to 30 cm, in t/ha: g/kg times g/cm3 times cm, over 10.
top = read("maps/carbon/carbon_0-5cm.tif") * read("maps/density/density_0-5cm.tif") * 5
middle = read("maps/carbon/carbon_5-15cm.tif") * read("maps/density/density_5-15cm.tif") * 10
bottom = read("maps/carbon/carbon_15-30cm.tif") * read("maps/density/density_15-30cm.tif") * 15
write((top + middle + bottom) / 10, "maps/stock.tif")

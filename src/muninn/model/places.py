"""Well-known places and the countries that they are in: enough to tell a home from an employer, and a move from
a fuller address. A place that is not here is still a place wherever the words around it say so."""

from functools import cache

from muninn.model.normal_forms import entity_key

_COUNTRIES = """
Argentina: Buenos Aires, Mendoza
Australia: Sydney, Melbourne, Brisbane, Perth, Adelaide, Canberra
Austria: Vienna, Graz, Salzburg
Bangladesh: Dhaka
Belgium: Brussels, Antwerp, Ghent
Brazil: Sao Paulo, Rio de Janeiro, Rio, Brasilia
Bulgaria: Sofia
Canada: Toronto, Vancouver, Montreal, Ottawa, Calgary, Edmonton, Quebec, Ontario
Chile: Santiago
China: Beijing, Shanghai, Shenzhen, Guangzhou, Chengdu, Hangzhou, Hong Kong
Colombia: Bogota, Medellin
Croatia: Zagreb
Czechia/Czech Republic: Prague, Brno
Denmark: Copenhagen, Aarhus
Egypt: Cairo
Estonia: Tallinn
Finland: Helsinki, Tampere
France: Paris, Lyon, Marseille, Toulouse, Bordeaux, Lille, Nantes
Germany: Berlin, Munich, Hamburg, Cologne, Frankfurt, Stuttgart, Leipzig, Dresden, Dusseldorf, Bavaria
Ghana: Accra
Greece: Athens, Thessaloniki
Hungary: Budapest
Iceland: Reykjavik
India: Delhi, New Delhi, Mumbai, Bangalore, Bengaluru, Chennai, Hyderabad, Pune, Kolkata, Jaipur, Ahmedabad, Goa
Indonesia: Jakarta, Bali
Ireland: Dublin, Cork, Galway
Israel: Tel Aviv, Haifa
Italy: Rome, Milan, Naples, Turin, Florence, Bologna, Venice
Japan: Tokyo, Osaka, Kyoto, Yokohama, Fukuoka
Kenya: Nairobi, Mombasa
Malaysia: Kuala Lumpur, Penang
Mexico: Mexico City, Guadalajara, Monterrey
Morocco: Casablanca, Marrakesh, Rabat
Netherlands/Holland: Amsterdam, Rotterdam, Utrecht, The Hague, Eindhoven
New Zealand: Auckland, Wellington, Christchurch
Nigeria: Lagos, Abuja
Norway: Oslo, Bergen, Trondheim
Pakistan: Karachi, Lahore, Islamabad
Peru: Lima
Philippines: Manila, Cebu
Poland: Warsaw, Krakow, Wroclaw, Gdansk
Portugal: Lisbon, Porto, Braga, Madeira
Romania: Bucharest, Cluj
Russia: Moscow
Saudi Arabia: Riyadh, Jeddah
Serbia: Belgrade
Singapore: Singapore
South Africa: Cape Town, Johannesburg, Durban
South Korea/Korea: Seoul, Busan
Spain: Madrid, Barcelona, Valencia, Seville, Malaga, Bilbao
Sweden: Stockholm, Gothenburg, Malmo
Switzerland: Zurich, Geneva, Basel, Bern, Lausanne
Taiwan: Taipei
Thailand: Bangkok, Chiang Mai
Turkey/Turkiye: Istanbul, Ankara, Izmir
UAE/United Arab Emirates: Dubai, Abu Dhabi
UK/United Kingdom/Britain/England: London, Manchester, Birmingham, Leeds, Liverpool, Bristol, Sheffield, Brighton
UK/United Kingdom/Britain/Scotland: Edinburgh, Glasgow, Aberdeen
UK/United Kingdom/Britain/Wales: Cardiff, Swansea
UK/United Kingdom/Britain/Northern Ireland: Belfast
Ukraine: Kyiv, Lviv
US/USA/United States/America: Chicago, Boston, Seattle, Portland, Denver, Atlanta, Philadelphia, Washington, Phoenix
US/USA/United States/America: Detroit, Minneapolis, Nashville, Pittsburgh, Las Vegas, New Orleans, Baltimore
US/USA/United States/America/California: San Francisco, Los Angeles, San Diego, San Jose, Oakland, Sacramento
US/USA/United States/America/Florida: Miami, Orlando, Tampa
US/USA/United States/America/New York: New York City, NYC, Brooklyn, Manhattan
US/USA/United States/America/Texas: Austin, Dallas, Houston, San Antonio
Vietnam: Hanoi, Ho Chi Minh City
"""


@cache
def _surroundings() -> dict[str, frozenset[str]]:
    """For each place, the names of those that it is in."""
    table: dict[str, frozenset[str]] = {}
    for countries, cities in (line.split(":") for line in _COUNTRIES.strip().splitlines()):
        around = frozenset(map(entity_key, countries.split("/")))
        for country in around:
            table.setdefault(country, frozenset())
        table |= dict.fromkeys(map(entity_key, cities.split(",")), around)
    return table


def is_place(name: str) -> bool:
    return entity_key(name) in _surroundings()


def lies_in(part: str, whole: str) -> bool:
    """As "Berlin" does in "Germany", and "Kreuzberg, Berlin" in either."""
    names = {entity_key(name) for name in part.split(",")}
    last = entity_key(part.rpartition(",")[2])
    return entity_key(whole) in names | _surroundings().get(last, frozenset())

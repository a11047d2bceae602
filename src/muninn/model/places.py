"""Well-known places and the countries that they are in: enough to tell a new home from a new tool, and a move from
a fuller address. A place that is not here is still a place wherever the words around it say so."""

from functools import cache

from muninn.model.normal_forms import entity_key

_ENGLAND, _US = "UK/United Kingdom/Britain/England", "US/USA/United States/America"
_COUNTRIES = f"""
Argentina: Buenos Aires, Mendoza, Rosario
Australia: Sydney, Melbourne, Brisbane, Perth, Adelaide, Canberra, Hobart, Darwin, Cairns, Geelong, Gold Coast
Australia: Wollongong, Townsville, Ballarat, Bendigo, Toowoomba, Queensland, Tasmania
Austria: Vienna, Graz, Salzburg, Linz, Innsbruck
Bangladesh: Dhaka, Chittagong, Sylhet
Belgium: Brussels, Antwerp, Ghent, Bruges, Leuven, Liege
Brazil: Sao Paulo, Rio de Janeiro, Rio, Brasilia, Salvador, Recife, Curitiba, Belo Horizonte, Porto Alegre, Fortaleza
Bulgaria: Sofia, Plovdiv, Varna
Canada: Toronto, Vancouver, Montreal, Ottawa, Calgary, Edmonton, Quebec, Ontario, Winnipeg, Halifax, Saskatoon, Regina
Canada: Kelowna, Kingston, Guelph, Kitchener, Mississauga, Moncton, Alberta, British Columbia, Manitoba, Nova Scotia
Chile: Santiago, Valparaiso
China: Beijing, Shanghai, Shenzhen, Guangzhou, Chengdu, Hangzhou, Hong Kong, Wuhan, Nanjing, Chongqing, Tianjin, Suzhou
Colombia: Bogota, Medellin, Cali, Cartagena
Croatia: Zagreb, Dubrovnik
Czechia/Czech Republic: Prague, Brno, Ostrava
Denmark: Copenhagen, Aarhus, Odense, Aalborg
Egypt: Cairo, Alexandria
Estonia: Tallinn, Tartu
Finland: Helsinki, Tampere, Turku, Espoo, Oulu
France: Paris, Lyon, Marseille, Toulouse, Bordeaux, Lille, Nantes, Strasbourg, Montpellier, Rennes, Grenoble, Dijon
Germany: Berlin, Munich, Hamburg, Cologne, Frankfurt, Stuttgart, Leipzig, Dresden, Dusseldorf, Bavaria, Bonn, Bremen
Germany: Hanover, Nuremberg, Dortmund, Essen, Heidelberg, Freiburg, Karlsruhe, Mannheim, Aachen, Mainz, Kiel, Potsdam
Ghana: Accra, Kumasi
Greece: Athens, Thessaloniki, Crete
Hungary: Budapest, Debrecen
Iceland: Reykjavik
India: Delhi, New Delhi, Mumbai, Bangalore, Bengaluru, Chennai, Hyderabad, Pune, Kolkata, Jaipur, Ahmedabad, Goa
India: Noida, Gurgaon, Gurugram, Lucknow, Indore, Bhopal, Nagpur, Surat, Kochi, Coimbatore, Chandigarh, Mysore, Patna
India: Nashik, Vadodara, Kanpur, Agra, Varanasi, Thane, Madurai, Guwahati, Dehradun, Kerala, Punjab, Gujarat
Indonesia: Jakarta, Bali, Bandung, Surabaya
Ireland: Dublin, Cork, Galway, Limerick, Waterford, Kilkenny, Sligo
Israel: Tel Aviv, Haifa
Italy: Rome, Milan, Naples, Turin, Florence, Bologna, Venice, Genoa, Palermo, Pisa, Verona, Padua, Bari, Trieste, Sicily
Japan: Tokyo, Osaka, Kyoto, Yokohama, Fukuoka, Nagoya, Sapporo, Kobe, Sendai, Hiroshima
Kenya: Nairobi, Mombasa, Kisumu, Nakuru
Malaysia: Kuala Lumpur, Penang, Johor Bahru
Mexico: Mexico City, Guadalajara, Monterrey, Puebla, Oaxaca, Tijuana, Merida
Morocco: Casablanca, Marrakesh, Rabat, Tangier
Netherlands/Holland: Amsterdam, Rotterdam, Utrecht, The Hague, Eindhoven, Groningen, Leiden, Delft, Haarlem, Maastricht
New Zealand: Auckland, Wellington, Christchurch, Dunedin, Tauranga, Queenstown
Nigeria: Lagos, Abuja, Ibadan, Kano, Port Harcourt, Enugu
Norway: Oslo, Bergen, Trondheim, Stavanger, Tromsø
Pakistan: Karachi, Lahore, Islamabad, Rawalpindi, Peshawar
Peru: Lima, Cusco, Arequipa
Philippines: Manila, Cebu, Davao, Quezon City, Makati
Poland: Warsaw, Krakow, Wroclaw, Gdansk, Poznan, Lodz, Katowice
Portugal: Lisbon, Porto, Braga, Madeira, Coimbra, Faro, Algarve
Romania: Bucharest, Cluj, Timisoara, Iasi
Russia: Moscow, St Petersburg, Kazan
Saudi Arabia: Riyadh, Jeddah
Serbia: Belgrade, Novi Sad
Singapore: Singapore
South Africa: Cape Town, Johannesburg, Durban, Pretoria
South Korea/Korea: Seoul, Busan, Incheon, Daegu
Spain: Madrid, Barcelona, Valencia, Seville, Malaga, Bilbao, Zaragoza, Granada, Alicante, Murcia, Mallorca, Tenerife
Sweden: Stockholm, Gothenburg, Malmo, Uppsala, Lund
Switzerland: Zurich, Geneva, Basel, Bern, Lausanne, Lucerne
Taiwan: Taipei, Kaohsiung, Taichung
Thailand: Bangkok, Chiang Mai, Phuket
Turkey/Turkiye: Istanbul, Ankara, Izmir, Antalya
UAE/United Arab Emirates: Dubai, Abu Dhabi, Sharjah
{_ENGLAND}: London, Manchester, Birmingham, Leeds, Liverpool, Bristol, Sheffield, Brighton, Newcastle, Nottingham
{_ENGLAND}: Leicester, Coventry, Bradford, Hull, York, Oxford, Cambridge, Norwich, Exeter, Plymouth, Southampton, Bath
{_ENGLAND}: Portsmouth, Reading, Derby, Stoke, Sunderland, Durham, Lancaster, Preston, Chester, Ipswich, Luton, Swindon
{_ENGLAND}: Bournemouth, Milton Keynes, Canterbury, Gloucester, Cheltenham, Lincoln, Carlisle, Harrogate, Huddersfield
{_ENGLAND}: Wolverhampton, Middlesbrough, Blackpool, Bolton, Stockport, Cornwall, Devon, Kent, Essex, Surrey, Yorkshire
UK/United Kingdom/Britain/Scotland: Edinburgh, Glasgow, Aberdeen, Dundee, Inverness, Stirling, Paisley, Fife
UK/United Kingdom/Britain/Wales: Cardiff, Swansea, Newport, Wrexham, Bangor
UK/United Kingdom/Britain/Northern Ireland: Belfast, Derry
Ukraine: Kyiv, Lviv, Odesa, Kharkiv
{_US}: Chicago, Boston, Seattle, Portland, Denver, Atlanta, Philadelphia, Washington, Phoenix, Detroit, Minneapolis
{_US}: Nashville, Pittsburgh, Las Vegas, New Orleans, Baltimore, Charlotte, Raleigh, Columbus, Cleveland, Cincinnati
{_US}: Indianapolis, Milwaukee, Madison, St Louis, Kansas City, Omaha, Tulsa, Oklahoma City, Memphis, Louisville, Boise
{_US}: Richmond, Salt Lake City, Albuquerque, Santa Fe, Tucson, Reno, Spokane, Tacoma, Boulder, Anchorage, Honolulu
{_US}: Charleston, Savannah, Asheville, Knoxville, Ann Arbor, Des Moines, Providence, Hartford, Newark, Duluth, DC
{_US}: Alabama, Alaska, Arizona, Arkansas, Colorado, Connecticut, Delaware, Hawaii, Idaho, Illinois, Indiana, Iowa
{_US}: Kansas, Kentucky, Louisiana, Maine, Maryland, Massachusetts, Michigan, Minnesota, Mississippi, Missouri, Montana
{_US}: Nebraska, Nevada, New Hampshire, New Jersey, New Mexico, North Carolina, North Dakota, Ohio, Oklahoma, Oregon
{_US}: Pennsylvania, Rhode Island, South Carolina, South Dakota, Tennessee, Utah, Vermont, Virginia, West Virginia
{_US}: Wisconsin, Wyoming
{_US}/California: San Francisco, Los Angeles, San Diego, San Jose, Oakland, Sacramento, Fresno, Berkeley, Palo Alto
{_US}/Florida: Miami, Orlando, Tampa, Jacksonville, Tallahassee
{_US}/New York: New York City, NYC, Brooklyn, Manhattan, Buffalo, Rochester, Albany
{_US}/Texas: Austin, Dallas, Houston, San Antonio, Fort Worth, El Paso
Vietnam: Hanoi, Ho Chi Minh City, Da Nang
"""
_ELSEWHERE = """
Albania, Algeria, Armenia, Bahrain, Bolivia, Bosnia, Botswana, Cambodia, Costa Rica, Cuba, Cyprus, Ecuador, Ethiopia
Georgia, Guatemala, Iran, Iraq, Jamaica, Jordan, Kazakhstan, Kuwait, Latvia, Lebanon, Lithuania, Luxembourg, Malta
Nepal, Oman, Panama, Qatar, Rwanda, Senegal, Slovakia, Slovenia, Sri Lanka, Tanzania, Tunisia, Uganda, Uruguay
Venezuela, Zambia, Zimbabwe, Addis Ababa, Almaty, Amman, Beirut, Bratislava, Caracas, Colombo, Dakar, Dar es Salaam
Doha, Harare, Havana, Jerusalem, Kampala, Kathmandu, Kigali, Ljubljana, Lusaka, Montevideo, Muscat, Quito, Riga
Belarus, Minsk, Baku, Tashkent, Tirana, Skopje, Chisinau, Nicosia, Valletta, Baghdad, Kabul, La Paz, Phnom Penh
Sarajevo, Tbilisi, Tehran, Tunis, Vilnius, Yerevan
"""
_TOWN_ENDINGS = (
    *(
        "ville",
        "burg",
        "burgh",
        "borough",
        "bury",
        "chester",
        "mouth",
        "shire",
        "ford",
        "field",
        "ham",
        "wick",
    ),
    *("ington", "abad", "pur", "nagar", "ingen", "stadt", "dorf", "heim"),
)


@cache
def _surroundings() -> dict[str, frozenset[str]]:
    """For each place, the names of those that it is in."""
    table: dict[str, frozenset[str]] = dict.fromkeys(
        map(entity_key, _ELSEWHERE.strip().replace("\n", ",").split(",")), frozenset()
    )
    for countries, cities in (line.split(":") for line in _COUNTRIES.strip().splitlines()):
        around = frozenset(map(entity_key, countries.split("/")))
        for country in around:
            table.setdefault(country, frozenset())
        table |= dict.fromkeys(map(entity_key, cities.split(",")), around)
    return table


def is_place(name: str) -> bool:
    key = entity_key(name)
    return key in _surroundings() or (
        key.isalpha() and key.endswith(_TOWN_ENDINGS) and key not in _TOWN_ENDINGS
    )


def lies_in(part: str, whole: str) -> bool:
    """Whether one place is inside another: "Berlin" is in "Germany", and "Kreuzberg, Berlin" is in both."""
    names = {entity_key(name) for name in part.split(",")}
    last = entity_key(part.rpartition(",")[2])
    return entity_key(whole) in names | _surroundings().get(last, frozenset())

"""The model-written inputs from which make.py builds what a release stored."""

import random
from http.server import BaseHTTPRequestHandler

PASSWORD, SIGNATURE = "made-up-password", "made-up-signature"

TEXTS = [
    "Franchement j'en ai ras le bol de ce bus, il est encore à la bourre et moi je me caille comme pas possible.",
    "Mdr t'as vu sa tronche quand il a capté qu'on avait bouffé tout le gâteau ? J'en peux plus, trop drôle !",
    "Ouais bah moi je kiffe pas trop ce film, c'est long et y a que dalle qui se passe, sérieux.",
    "Nous vous prions de bien vouloir nous faire parvenir les pièces justificatives dans un délai de quinze jours.",
    "Il eût été préférable que l'assemblée délibérât avant que le décret ne fût promulgué ; nul ne s'en émut.",
    "Le locataire est tenu de restituer les lieux dans l'état où il les a reçus, sauf cas de force majeure.",
    "La piscine municipale sera fermée lundi pour des travaux. Elle rouvrira mardi à neuf heures.",
    "Épluchez les pommes, coupez-les en quartiers, puis faites-les cuire vingt minutes à feu doux avec le sucre.",
    "La loutre est un mammifère carnivore qui vit près des rivières et se nourrit surtout de poissons.",
    "Découvrez nos matelas en promotion : livraison gratuite et cent nuits d'essai. Commandez dès aujourd'hui !",
    "The council voted on Tuesday to close the old bridge, officials said, after engineers found cracks in two piers.",
    "Loosen the two screws, lift off the cover, and rinse the filter under warm water. Let it dry before refitting.",
    "I honestly think this is the worst album they have made, and I say that as someone who loved the first three.",
    "Has anyone else had this error after the update? I tried restarting twice. Thanks in advance for any help!",
    "Basalt is a fine-grained volcanic rock that forms when lava rich in iron and magnesium cools quickly.",
    "Order today and get free shipping on all our handmade candles, the perfect gift for someone you love.",
    "The moon lay on the lake,\nthe reeds forgot to sway,\nand I lay wide awake\nto keep the day away.",
    "Interviewer: When did you start to paint? Guest: Oh, very late, really. I was nearly forty, you know.",
    "Die Polizei teilte am Montag mit, dass die Landstraße nach einem Unfall drei Stunden gesperrt war.",
    "Den Teig zehn Minuten kneten, abdecken und eine Stunde an einem warmen Ort gehen lassen.",
    "En mi opinión, el restaurante está sobrevalorado: tardaron una hora y la sopa llegó fría.",
    "El cóndor andino es un ave de gran tamaño que habita en las montañas de América del Sur.",
    "Ieri siamo andati al mare con i bambini e ci siamo divertiti tantissimo, anche se pioveva.",
    "Os termos deste contrato aplicam-se a todos os utilizadores do serviço a partir da data de assinatura.",
    "Weet iemand waar ik een goedkope fiets kan kopen? De mijne is gisteren alweer gestolen, haha.",
    "Kaupunginvaltuusto päätti maanantaina, että uusi kirjasto rakennetaan torin laidalle.",
    "Skala potatisen, koka den i saltat vatten och servera med dill och smör.",
    "Вчера в городе открылась новая станция метро, сообщила пресс-служба администрации.",
    "まず鍋に水を入れて沸騰させ、次に麺を入れて三分間ゆでてください。",
    "大熊猫是一种生活在中国西南山区的哺乳动物，主要以竹子为食。",
    "أعلنت الوزارة يوم الأحد عن افتتاح ثلاث مدارس جديدة في شمال المدينة.",
    "",
]

# Three reviews of one product, and two answers without an id: of each, release 0.2.0 keeps one in `corpus`.
REVIEWS = """url,stars,text
https://shop.example/kettle,5,"Boils in two minutes and looks lovely on the counter, so I would gladly buy it again."
https://shop.example/kettle,1,"The lid broke off within a week, and nobody at the shop has answered my messages."
https://shop.example/kettle,3,"Rather loud, although the cable is long enough to reach the socket behind our fridge."
"""
ANSWERS = """id,text
NA,"I take the train to work because parking in the centre costs far too much."
NA,"Cycling is the only exercise that I get, so I ride whatever the weather."
7,"We moved next to the office last spring, and now I simply walk there."
"""
POSTS = [
    {"id": "p1", "author_name": "user-one", "text": "The allotment gave us more courgettes this year than we can eat."},
    {"id": "p2", "user": {"screen_name": "user_two"}, "text": "Thanks @user_three, the spare key was under the mat."},
    {"id": "p3", "text": "The allotment gave us more courgettes this year than we can eat."},
    "this line is not JSON",
]
REMOTE = b'{"id": "r1", "text": "These minutes were fetched from a server that asks for a password."}\nnot JSON\n'
STAGED = "Bon, je file au marché avant que ça ferme, tu veux que je te prenne des fraises ou un truc pour ce soir ?"
FETCHES = {
    "2024-03-01T08:00:00Z": "The ferry to the island leaves at eight and at noon, and tickets are sold on the quay.",
    "2024-09-01T08:00:00Z": "From September the ferry sails only at ten, and tickets must be booked a day ahead.",
}
ALIGNED_WORDS = {
    "en": ["said", "rock", "worst", "thanks", "rinse", "order"],
    "fi": ["päätti", "laji", "kamala", "kiitos", "sekoita", "osta"],
}


def two_fetches():
    """A WARC file in which a page's later fetch rightly replaces the earlier one."""
    for date, text in FETCHES.items():
        body = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<html><body><p>{text}</p></body></html>"
        yield (
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://ferry.example/times\r\nWARC-Date: {date}\r\n"
            f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(body)}\r\n\r\n{body}\r\n\r\n"
        )


def page_with_notes(number):
    """A page, and the notes in its margin, which an extractor is taught to take instead of the article."""
    draw = random.Random(number)
    notes, paragraphs = ([" ".join(f"w{draw.randrange(500)}" for _ in range(n)) for _ in range(8)] for n in (6, 40))
    article, margin = "".join(f"<p>{p}.</p>" for p in paragraphs), "".join(f"<div>{note}</div>" for note in notes)
    return f'<article>{article}</article><div class="sidebar">{margin}</div>', "\n".join(notes)


class Minutes(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(REMOTE)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(REMOTE)

    def log_message(self, *arguments):
        pass

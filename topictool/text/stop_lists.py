"""Stop lists for languages other than English: the stop-words package's, with corrections."""

from stop_words import LANGUAGE_MAPPING, get_stop_words

CODES: dict[str, str] = {**LANGUAGE_MAPPING, "th": "thai"}

# The package's lists for these are absent, wrongly encoded, or largely nouns and verbs.
_REPLACED = {
    "arabic": """في فى من إلى الي على عن مع حتى منذ عند عندما لدى بين بعد قبل خلال حول دون ضد ضمن
        نحو فوق تحت أمام عبر حيث حين إذ إذا لو لولا لأن لأنه لأنها لكن لكنه بل أو أم أما إما ثم أن
        أنه أنها أنهم بأن بأنه كي لكي كما كأن مثل لا لم لن ما ماذا لماذا ليس ليست غير إلا قد لقد سوف
        هل كيف متى أين كم أي أيضا فقط جدا كل بعض جميع أكثر عدة أحد إحدى أخرى آخر نفس نفسه هنا هناك
        الآن أنا نحن أنت أنتم هو هي هم هن هما هذا هذه ذلك تلك هؤلاء أولئك الذي التي الذين الذى التى
        كان كانت كانوا يكون تكون تم يتم يمكن يجب له لها لهم لنا لي لك به بها بهم فيه فيها منه منها
        منهم عليه عليها عليهم عنه عنها إليه إليها معه معها بما مما فيما بينما لذلك كذلك بذلك بشكل
        بسبب فهو فهي فإن فقد ففي قال قالت يقول أضاف يا و ف ب ل ك""",
    "japanese": """これ それ あれ どれ ここ そこ あそこ どこ こちら そちら こと もの ため よう とき
        ところ わけ はず ほう うち まま 事 物 為 様 時 所 方 等 中 上 的 何 私 僕 彼 彼女 する 為る
        いる 居る ある 有る なる 成る できる 出来る いう 言う 思う よる 因る おる つく おく
        年 月 日 知れる ない 無い 御座る 下さる 致す 頂く の は が を に で と も です ます""",
    "korean": """이 가 은 는 을 를 의 에 에서 에게 에는 에도 에서는 로 으로 와 과 도 만 부터 까지
        보다 처럼 이다 입니다 이며 이고 라는 이라는 것 수 등 및 때 때문 중 년 월 그 저 그것 이것
        우리 나 너 저희 그녀 모두 경우 정도 관련 이번 그리고 그러나 하지만 그래서 또한 또는 있다
        없다 하다 되다 않다 아니다 같다 그렇다 이렇다 어떻다 대하다 위하다 통하다 따르다 관하다
        의하다 인하다 말하다""",
    "thai": """ที่ ซึ่ง อัน และ หรือ แต่ กับ ของ ใน บน ที่จะ จาก ถึง แก่ แด่ ต่อ โดย เพื่อ สำหรับ ตาม ด้วย
        ระหว่าง เกี่ยวกับ ตั้งแต่ จน กว่า เพราะ เพราะว่า เนื่องจาก ดังนั้น จึง ถ้า หาก เมื่อ ว่า ก็ แล้ว ยัง
        กำลัง จะ ได้ ให้ ไว้ ไป มา อยู่ เป็น คือ มี ทำ ทำให้ ถูก ต้อง ควร อาจ คง เคย สามารถ การ ความ
        อย่าง แบบ เช่น ไม่ ไม่ได้ ไม่มี ไม่ใช่ ไม่ค่อย ใช่ นี้ นั้น นี่ นั่น โน้น เหล่านี้ ทุก ทั้ง ทั้งหมด บาง หลาย
        แต่ละ อื่น อื่นๆ อีก มาก มากๆ ที่สุด เลย เท่านั้น แค่ เพียง กัน เอง ผม ฉัน ดิฉัน เรา คุณ เขา เธอ มัน
        ท่าน พวกเขา พวกเรา ใคร อะไร ไหน ที่ไหน ทำไม อย่างไร ไหม ครับ ค่ะ คะ นะ นะคะ นะครับ จ้า สิ ล่ะ
        ขึ้น ลง ๆ ฯ""",
    "turkish": """acaba ama ancak artık aslında ayrıca az bana bazı belki ben bence beni benim beri
        bile bir biraz birçok biri birkaç biz bize bizi bizim böyle bu buna bunda bundan bunlar bunu
        bunun burada bütün çok çünkü da daha dahi de dedi değil diğer diye dolayı eden eder ederek
        edildi edilen ediyor eğer en etmek etti fakat gibi göre hangi hatta hem hep hepsi her herkes
        hiç hiçbir için içinde idi ile ilgili ise işte kadar karşı kendi kendisi kez ki kim kimse mi
        mı mu mü nasıl ne neden nerede niçin niye o olan olarak oldu olduğu olduğunu olmak olması
        olsa olup olur oluyor ona ondan onlar onları onların onu onun orada önce öyle pek rağmen
        sadece sana sanki sen seni senin siz size sizi sizin sonra şey şimdi şöyle şu şunu
        tarafından tüm üzere var vardı ve veya ya yani yine yok zaten""",
    "vietnamese": """và hoặc hay nhưng mà thì là của cho với về từ đến tới tại ở trong ngoài trên
        dưới giữa sau trước theo bằng bởi vì do nên nếu khi để rằng như tuy dù vẫn còn cũng đã đang
        sẽ vừa từng được bị phải có không chưa chẳng đừng rất quá lắm hơn nhất chỉ đều lại nữa rồi
        ra vào lên các những mọi mỗi một vài nhiều ít cả này kia đó ấy đây nọ nào gì ai đâu sao vậy
        tôi ta tao mình chúng họ nó hắn cái chiếc sự à ạ ơi nhé nhỉ hả chứ thôi hãy""",
}

# Words in the package's lists that a text may well be about.
_REMOVED = {
    "chinese": "人 小 自 打 用 比 距 好 靠",
    "french": """dos droite état force essai mine mot nom parole pièce valeur sujet personnes début
        voie""",
    "hebrew": "נגר עז דרך",
    "hindi": "घर वर्ग साबुत",
    "italian": "lavoro gente comprare nome persone colla colle collo buono peggio",
    "polish": "dobrze kierunku",
    "portuguese": """caminho direita povo estado trabalho trabalhar tempo valor verdade nome horas
        corrente ligado desligado maioria maiorias cara bom""",
    "russian": "жизнь мира мир люди человек время времени день хорошо прекрасно занят занята",
    "spanish": """empleo estado estados trabajo trabaja trabajan trabajar trabajas trabajamos
        emplear emplean cuenta tiempo valor verdad lugar mayor bueno buena buenos buenas""",
    "swedish": "beslut beslutat beslutit höger vänster långsam nummer rätt bra",
    "ukrainian": "життя мир миру люди людина ім'я справ день час часу добре чудово прекрасно",
}

# Function words that they lack, and the verbs of reported speech. The Greek list is for the
# ancient language.
_ADDED = {
    "chinese": """我们 你们 他们 她们 它们 咱们 自己 大家 这个 那个 这些 那些 这样 那样 这种 那种
        这里 那里 这么 那么 这家 这次 这是 什么 怎么 怎样 为什么 如何 哪里 一个 一些 一种 一下 一点
        一样 一直 一定 两个 每个 所有 其他 其中 之一 之间 之后 之前 以后 以前 以上 以及 因为 所以
        但是 可是 不过 而且 并且 或者 还是 如果 虽然 然后 然而 因此 于是 由于 为了 对于 关于 通过
        根据 按照 除了 作为 就是 也是 都是 还有 只是 只有 不是 不会 不能 不要 不太 没有 可以 可能
        能够 应该 已经 正在 曾经 非常 比较 特别 十分 真的 有点 有些 时候 现在 目前 同时 进行 表示
        觉得 认为 就 都 对 将 会 能 要 说 没 太 更 挺 真 才 中 里 等 地 过 吗 呢 啊 呀 哦 年 月 日
        我們 你們 他們 這 這個 這些 這樣 那個 什麼 一個 因為 雖然 已經 沒有 沒 還 們 個 與 為 於 從
        對 將 會 說 來 嗎 讓 給 並 後 過 裡""",
    "dutch": """we wij jij jullie hun onze ons deze dit zo wel nog al ook zal zullen zou zouden kan
        kon moeten mag werden hadden waar wanneer waarom hoe welke tussen tijdens volgens zegt zei
        gaat gaan komt alle echter dus""",
    "french": """non cet celui celle celles puisque lorsque quelque quelques peuvent déjà toute dit
        ainsi également notamment beaucoup toujours jamais rien afin""",
    "german": """wurde wurden worden falls beim mehr schon immer seit wäre hätte konnte sei seien
        wären hätten konnten könnten sollten wollte wollten würden werde darf dürfen dürfte mussten
        gibt gab geben gebe geht ging gehen kommt kam kommen gemacht lässt lassen steht
        sagt sagte sagen sagten gesagt heißt laut dabei dafür dagegen danach daran darauf daraus
        darin darüber davon davor deren wer wem wen warum wann wobei wieso bereits etwa eher eben
        ganz gar kaum fast mal nie oft sogar zudem außerdem allerdings jedoch trotz trotzdem wegen
        obwohl bevor bisher derzeit zunächst zuletzt vielleicht wohl wirklich eigentlich natürlich
        viele vielen vieler wenig wenige weniger weitere weiteren mehrere beide beiden ab neben
        innerhalb gegenüber sowohl weder je pro rund bzw ans aufs""",
    "greek": """ο η το οι τα του της των τον την τη τους τις ένα ένας μια μία και ή αλλά αν να θα
        δεν μη μην που πως ότι όταν για από σε με στο στη στην στον στα στους στις είναι ήταν έχει
        αυτό αυτή αυτός αυτά ως κατά μετά προς""",
    "hebrew": "של עם היו הייתה זו כדי עוד רק כבר מאוד לאחר אמר אמרה שלא שהוא שהיא ולא וגם בו בה",
    "hindi": "हम मुझे मेरा मेरी मेरे हमारे रही गई गए थीं होगा क्या क्यों अब उसका उसकी उन्होंने",
    "italian": "questo questa questi queste quello quella quelli quelle quando già può così",
}


def stop_list(language: str) -> list[str]:
    if language in _REPLACED:
        words = _REPLACED[language].split()
        # Arabic writes "and" as a prefix.
        return words + [f"و{word}" for word in words] if language == "arabic" else words
    # Some entries are wrapped in the quotes and commas of the program that they were copied from.
    listed = [entry.strip('", ') for entry in get_stop_words(language)]
    removed = _REMOVED.get(language, "").split()
    return [word for word in listed if word not in removed] + _ADDED.get(language, "").split()

"""Import of synthetic files in the formats of real labs and surveys."""

import pytest
from assay_reading import UTM_CRS, import_csv_text, list_results

# Each case is the CSV text, its CRS, and the expected ids, first position and results in ppm.
LAB_FORMATS = {
    "SGS limits": (
        "ANALYTE,WtKg,Au,Cu,Zn\n"
        "METHOD,G_WGH79,GE_FAA313,GE_ICP14B,GE_ICP14B\n"
        "LDETECTION,0.01,5,0.5,1\n"
        "UDETECTION,0,10000,10000,10000\n"
        "UNITS,kg,ppb,ppm,ppm\n"
        "S1,1.1,<5,45,80\n"
        "S2,1.2,12,>10000,70\n"
        "S3,L.N.R.,L.N.R.,L.N.R.,L.N.R.\n",
        UTM_CRS,
        {"id": ["S1", "S2", "S3"], "Au": ["<0.005", 0.012, None], "Cu": [45, ">10000", None]},
    ),
    "Intertek sections": (
        "ELEMENTS,Au,Au-Rp1,As,Cu\n"
        "UNITS,ppb,ppb,ppm,ppm\n"
        "DETECTION LIMIT,1,1,2,1\n"
        "DIGEST,FA25/,FA25/,4A/,4A/\n"
        "ANALYTICAL FINISH,MS,MS,MS,OE\n"
        "SAMPLE NUMBERS,,,,\n"
        "S1,X,,5,45\n"
        "S2,120,131,X,60\n"
        "S3,7,,9,33\n"
        "CHECKS,,,,\n"
        "S1,X,,6,44\n"
        "STANDARDS,,,,\n"
        "AMIS0167,7200,,130,55\n"
        "G311-5,1320,,10,800\n"
        "BLANKS,,,,\n"
        "Control Blank,X,,X,X\n",
        UTM_CRS,
        {"id": ["S1", "S2", "S3", "S1"], "Au": ["<0.001", 0.12, 0.007, "<0.001"]},
    ),
    "Niton limit in the cell": (
        "Index,Reading No,Time,Type,Duration,Units,Sigma Value,Sequence,Flags,SAMPLE,LOCATION,Mo,Mo Error,Cu,"
        "Cu Error,Bal,Bal Error\n"
        "1,101,5/1/2021 10:00,Soil,60,ppm,2,Final,,S1,,< LOD,3.1,45,8,900000,100\n"
        "2,102,5/1/2021 10:02,Soil,60,ppm,2,Final,,S2,,6,2,<LOD : 12.5,12.5,900000,100\n"
        "3,103,5/1/2021 10:04,Mining,60,%,2,Final,-8mm,S3,,0.001,0.001,0.003,0.001,90,1\n",
        UTM_CRS,
        {"id": ["S1", "S2", "S3"], "Cu": [45, "<12.5", 30]},
    ),
    "weight of a gold assay": (
        "ID,LAT,LONG,CU,AU,AU_WT,AU1,AU1_WT\n"
        "105A011002,60.11,-129.21,45,-2,25.1,,\n"
        "105A011003,60.12,-129.22,60,4,30.2,5,10.0\n"
        "105A011004,60.13,-129.23,30,-2,10.3,,\n",
        "",
        {"Au": ["<0.002", 0.004, "<0.002"]},
    ),
    "Finnish grid": (
        "Näytetunnus;N_ETRS_TM35FIN;E_ETRS_TM35FIN;CU_511P;AU_521U;FE_511P\n"
        "A1;7001400;451200;45,1;1,2;31000\n"
        "A2;7001500;451300;60,2;3,4;42000\n"
        "A3;7001600;451400;30,3;0,8;22000\n",
        "EPSG:3067",
        {"id": ["A1", "A2", "A3"], "Au": [0.0012, 0.0034, 0.0008], "xy": (451200, 7001400)},
    ),
    "Swedish survey": (
        "unikt_id;ns;ew;provtyp;cu_ppm;fe2o3_proc;au_ppb\n"
        "A1;6701400;551200;Morän;45,1;5,0;1,2\n"
        "A2;6701500;551300;Morän;60,2;10,0;0\n"
        "A3;6701600;551400;Morän;30,3;5,0;2\n",
        "EPSG:3006",
        {"Fe": [34972, 69943, 34972], "xy": (551200, 6701400)},
    ),
    "Swedish grid": (
        "Sample;N_SWEREF99TM;E_SWEREF99TM;Cu_ppm\nA1;6701400;551200;45,1\nA2;6701500;551300;60,2\n",
        "EPSG:3006",
        {"xy": (551200, 6701400)},
    ),
    "Spanish grid": (
        "MUESTRA;HUSO;X_UTM_ED50;Y_UTM_ED50;CU_ICPMS;AS_INAA;AU_INAA (ppb)\n"
        "1001;30;451.200;4.401.400;45,1;12;<2\n"
        "1002;30;451.300;4.401.500;1.060,2;8;<L.D.\n"
        "1003;30;451.400;4.401.600;30;9;5\n",
        "EPSG:23030",
        {"Cu": [45.1, 1060.2, 30], "xy": (451200, 4401400)},
    ),
    "French survey": (
        "N° éch.;X_L93;Y_L93;Cu (g/t);Pb (g/t);Au (mg/t)\n"
        "1001;651200;6501400;45;inf. 10;20\n"
        "1002;651300;6501500;60;25;<LQ\n"
        "1003;651400;6501600;30;40;50\n",
        "EPSG:2154",
        {"id": ["1001", "1002", "1003"], "Pb": ["<10", 25, 40], "xy": (651200, 6501400)},
    ),
    "Water Quality Portal": (
        "ActivityIdentifier,ActivityLocation/LatitudeMeasure,ActivityLocation/LongitudeMeasure,"
        "ResultDetectionConditionText,CharacteristicName,ResultMeasureValue,ResultMeasure/MeasureUnitCode,"
        "MeasureQualifierCode,DetectionQuantitationLimitMeasure/MeasureValue,"
        "DetectionQuantitationLimitMeasure/MeasureUnitCode\n"
        "a1,39.11,-105.21,,Copper,45,mg/kg,,,\n"
        "a1,39.11,-105.21,Not Detected,Lead,,,,5000,ug/kg\n"
        "a2,39.12,-105.22,,Copper,60,mg/kg,J,,\n"
        "a2,39.12,-105.22,,Lead,25,mg/kg,,,\n",
        "",
        {"Cu": [45, 60], "Pb": ["<5", 25], "xy": (-105.21, 39.11), "id": ["a1", "a2"]},
    ),
    "a limit for each row": (
        "Sample,Analyte,Result,Units,Detection Limit\n"
        "S1,Au,ND,ppm,0.05\n"
        "S2,Au,ND,ppm,0.001\n"
        "S3,Au,0.2,ppm,0.001\n"
        "S1,Cu,45,ppm,1\n"
        "S2,Cu,60,ppm,1\n"
        "S3,Cu,30,ppm,1\n",
        UTM_CRS,
        {"Au": ["<0.05", "<0.001", 0.2]},
    ),
    "EQuIS": (
        "sys_sample_code,chemical_name,result_value,result_unit,detect_flag,lab_qualifiers,"
        "reporting_detection_limit\n"
        "S1,Copper,45,mg/kg,Y,,1\n"
        "S1,Lead,5,mg/kg,N,U,5\n"
        "S2,Copper,60,mg/kg,Y,,1\n"
        "S2,Lead,25,mg/kg,Y,J,5\n",
        UTM_CRS,
        {"Pb": ["<5", 25]},
    ),
    "lab qualifier": (
        "Sample ID,Analyte,Result,Units,Lab Qualifier\n"
        "S1,Copper,45,mg/kg dry,\n"
        "S1,Lead,5,mg/kg dry,U\n"
        "S2,Copper,60,mg/kg dry,\n"
        "S2,Lead,25,mg/kg dry,J\n",
        UTM_CRS,
        {"Pb": ["<5", 25], "Cu": [45, 60]},
    ),
    "signs in a long table": (
        "SampleCode,Element,Prefix,Result,Unit\nS1,Cu,,45,mg/kg\nS1,Pb,<,5,mg/kg\nS2,Cu,,60,mg/kg\nS2,Pb,,25,mg/kg\n",
        UTM_CRS,
        {"Pb": ["<5", 25]},
    ),
    "prefix of an id": (
        "Prefix,Sample,Element,Result,Unit\nAB,1,Cu,45,ppm\nAB,1,Pb,5,ppm\nAB,2,Cu,60,ppm\nAB,2,Pb,25,ppm\n",
        UTM_CRS,
        {"Cu": [45, 60]},
    ),
    "Boolean detection column": (
        "Sample,Analyte,Result,Unit,Detected\nS1,Cu,45,ppm,Yes\nS1,Pb,5,ppm,No\nS2,Cu,60,ppm,Yes\nS2,Pb,25,ppm,Yes\n",
        UTM_CRS,
        {"Pb": ["<5", 25]},
    ),
    "dry weight": (
        "Sample,Hg,Cd,Cu\n,µg/kg dw,µg/kg dry wt,mg/kg TS\nS1,0.9,2,45\nS2,1.2,3,60\nS3,2.5,4,30\n",
        UTM_CRS,
        {"id": ["S1", "S2", "S3"], "Hg": [0.0009, 0.0012, 0.0025], "Cd": [0.002, 0.003, 0.004]},
    ),
    "powers of a per cent in headings": (
        "№ п/п;№ пробы;Cu, n·10-3 %;Pb, 10^-3%;Ag (n*10-4%);Mo ×10⁻⁴ %;Au, г/т\n"
        "1;П-1;4;2;0,2;2;<0,01\n"
        "2;П-2;6;3;0,5;3;0,02\n"
        "3;П-3;3;5;н.о.;1;0,05\n",
        UTM_CRS,
        {
            "id": ["П-1", "П-2", "П-3"],
            "Cu": [40, 60, 30],
            "Pb": [20, 30, 50],
            "Ag": [0.2, 0.5, "<0.2"],
            "Mo": [2, 3, 1],
        },
    ),
    "powers of a per cent in a row": (
        "№ пробы;Cu;Pb;Ag\n;10-3%;10-3%;10-5%\nП-1;4;2;2\nП-2;6;3;5\nП-3;3;5;3\n",
        UTM_CRS,
        {"id": ["П-1", "П-2", "П-3"], "Cu": [40, 60, 30], "Ag": [0.2, 0.5, 0.3]},
    ),
    "power of a per cent in a title": (
        "Результаты спектрального анализа в n·10-3 %;;;\n№ пробы;Cu;Pb;Zn\nП-1;4;2;8\nП-2;6;3;5\nП-3;3;5;10\n",
        UTM_CRS,
        {"Cu": [40, 60, 30]},
    ),
    "Russian words": (
        "Проба;Широта;Долгота;Cu, мг/кг;Au, г/т\n"
        "П-1;55°06'36\" с.ш.;60°12'36\" в.д.;45;менее 0,01\n"
        "П-2;55°07'36\" с.ш.;60°13'36\" в.д.;более 1000;0,02\n"
        "П-3;55°08'36\" с.ш.;60°14'36\" в.д.;30;0,05\n",
        "",
        {"Cu": [45, ">1000", 30], "Au": ["<0.01", 0.02, 0.05], "xy": (60.21, 55.11)},
    ),
    "Chinese footnote": (
        "样品号,东经,北纬,Au,Ag,Cu\n"
        "H1,102度12分36秒,25度06分36秒,1.2,80,45\n"
        "H2,102度13分36秒,25度07分36秒,0.9,95,60\n"
        "H3,102度14分36秒,25度08分36秒,2.5,70,30\n"
        "注：Au、Ag含量单位为10-9，其余为10-6,,,,,\n",
        "",
        {"Ag": [0.08, 0.095, 0.07], "Cu": [45, 60, 30], "xy": (102.21, 25.11)},
    ),
    "errors in the cells": (
        "Sample,Cu (ppm),Pb (ppm)\nS1,45 ± 3,20(2)\nS2,60 ± 4,25(3)\nS3,30+/-2,5 J\n",
        UTM_CRS,
        {"Cu": [45, 60, 30]},
    ),
    "hemispheres in Spanish": (
        "Muestra,Latitud Sur,Longitud Oeste,Cu_ppm\nS1,12.11,75.21,45\nS2,12.12,75.22,60\n",
        "",
        {"xy": (-75.21, -12.11)},
    ),
    "hemisphere suffixes without a separator": (
        "Sample,LatS,LongW,Cu_ppm\nS1,12.11,75.21,45\nS2,12.12,75.22,60\n",
        "",
        {"xy": (-75.21, -12.11)},
    ),
    "NS and EW as hemispheres": (
        "Sample,Lat,NS,Long,EW,Cu_ppm\nS1,12.11,S,75.21,W,45\nS2,12.12,S,75.22,W,60\n",
        "",
        {"xy": (-75.21, -12.11)},
    ),
    "mass fraction units": (
        "Sample,Ti (‰),S (mg/100g),P (g/100g),Cu_ppm\nS1,4,20,0.1,45\nS2,5,30,0.2,60\n",
        UTM_CRS,
        {"Ti": [4000, 5000], "S": [200, 300], "P": [1000, 2000]},
    ),
    "metric and short tons": (
        "Sample,Au g/mt,Ag gm/t,Pt (oz/st),Cu_ppm\nS1,1.5,20,0.01,45\nS2,2.5,30,0.02,60\n",
        UTM_CRS,
        {"Au": [1.5, 2.5], "Ag": [20, 30], "Pt": [0.342857, 0.685714]},
    ),
    "unnamed signs before results": (
        "Sample,,Cu_ppm,,Pb_ppm\nS1,,45,<,5\nS2,<,1,,25\nS3,,30,,20\n",
        UTM_CRS,
        {"Cu": [45, "<1", 30], "Pb": ["<5", 25, 20]},
    ),
    "unnamed signs after results": (
        "Sample,Cu_ppm,,Pb_ppm,\nS1,45,<,5,\nS2,60,,25,\n",
        UTM_CRS,
        {"Cu": ["<45", 60], "Pb": [5, 25]},
    ),
    "signs under any heading": (
        "Sample,Cu_op,Cu_ppm,Pb_prefix,Pb_ppm,Zn <,Zn\nS1,,45,<,5,,80\nS2,<,1,,25,<,2\nS3,,30,,20,,70\n",
        UTM_CRS,
        {"Cu": [45, "<1", 30], "Pb": ["<5", 25, 20], "Zn": [80, "<2", 70]},
    ),
    "one heading for all qualifiers": (
        "Sample,Cu_ppm,Q,Pb_ppm,Q\nS1,45,,5,U\nS2,1,U,25,\nS3,30,J,20,\n",
        UTM_CRS,
        {"Cu": [45, "<1", 30], "Pb": ["<5", 25, 20]},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("format_name", LAB_FORMATS)
def test_lab_format_imports_expected_values(tmp_path, format_name):
    text, crs, expected = LAB_FORMATS[format_name]
    result = import_csv_text(tmp_path, text, crs)
    for name, values in expected.items():
        if name == "id":
            assert result.samples.frame["sample_id"].tolist() == values
        elif name == "xy":
            assert result.samples.xy[0] == pytest.approx(values)
        else:
            assert list_results(result, name) == [
                pytest.approx(value, rel=1e-4) if isinstance(value, float | int) else value for value in values
            ]
